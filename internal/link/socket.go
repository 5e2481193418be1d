package link

import (
	"context"
	"net"
	"os"
	"path/filepath"
)

// maxSocketPath is what macOS allows; Linux allows four bytes more.
const maxSocketPath = 103

// Listen listens on a socket that only the user can reach, in place of any
// that a dead process left. The path may be of any length.
func Listen(path string) (*net.UnixListener, error) {
	return viaShortPath(path, func(short string) (*net.UnixListener, error) {
		_ = os.Remove(short) // if that mattered, listening fails
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
		if err != nil {
			return nil, err
		}
		// By the time this listener closes, the path may be a successor's.
		listener.SetUnlinkOnClose(false)
		if err := os.Chmod(short, 0o600); err != nil {
			_ = listener.Close()
			return nil, err
		}
		return listener, nil
	})
}

// Dial connects to a socket made by Listen.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return viaShortPath(path, func(short string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", short)
	})
}

// viaShortPath reaches a path that is too long for a socket address through a
// passing symlink to its folder.
func viaShortPath[T any](path string, use func(short string) (T, error)) (none T, _ error) {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	temp, err := os.MkdirTemp("/tmp", "magi") // TMPDIR may be just as long
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(temp)
	if err := os.Symlink(filepath.Dir(path), filepath.Join(temp, "d")); err != nil {
		return none, err
	}
	return use(filepath.Join(temp, "d", filepath.Base(path)))
}
