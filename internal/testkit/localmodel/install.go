package localmodel

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// pin is a server's conda-forge package, at the version that magi is tested with.
type pin struct{ pkg, version, program string }

var (
	llamaCpp = pin{"llama.cpp", "9222", "llama-server"}
	ollama   = pin{"ollama", "0.24.0", "ollama"}
)

// prefix is the server's own environment: in a shared one, Ollama loads llama.cpp's libraries and crashes.
func (p pin) prefix() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "magi-test-agents", p.pkg+"-"+p.version), err
}

// path never looks on PATH, where a person's own server may be.
func (p pin) path() (string, error) {
	prefix, err := p.prefix()
	if err != nil {
		return "", err
	}
	path := filepath.Join(prefix, "bin", p.program)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed: run `go run ./tools/installagents -servers`: %w", p.pkg, err)
	}
	return path, nil
}

// Install fetches both servers into the user's cache folder with micromamba, unless they are there already.
func Install(ctx context.Context, log io.Writer) error {
	for _, p := range []pin{llamaCpp, ollama} {
		if _, err := p.path(); err == nil {
			continue
		}
		prefix, err := p.prefix()
		if err != nil {
			return err
		}
		spec := p.pkg + "=" + p.version
		if runtime.GOOS == "linux" {
			spec += "=cpu*" // the other builds bring gigabytes of CUDA
		}
		micromamba := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", spec)
		micromamba.Stdout, micromamba.Stderr = log, log
		if err := micromamba.Run(); err != nil {
			return fmt.Errorf("micromamba create %s: %w", spec, err)
		}
	}
	return nil
}
