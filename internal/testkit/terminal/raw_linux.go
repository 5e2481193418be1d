package terminal

import "golang.org/x/sys/unix"

// Raw reports whether the program has taken over the echoing of keys.
func (t *Terminal) Raw() (raw bool) {
	t.control(func(fd int) error {
		modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		raw = err == nil && modes.Lflag&unix.ECHO == 0
		return err
	})
	return raw
}
