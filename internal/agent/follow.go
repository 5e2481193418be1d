package agent

import (
	"context"
	"io"
	"os"
	"time"

	"magi/internal/clip"
)

const (
	followInterval = 250 * time.Millisecond
	// followBytes is the most that one look reads. Of a flood, the end matters.
	followBytes = 256 << 10
)

// FollowFile passes on what is appended to a file, which need not exist yet,
// until ctx ends. It then looks once more. What it skips of a flood is marked.
func FollowFile(ctx context.Context, path string, emit func(text string)) {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	var offset int64
	for last := false; ; {
		var text string
		if text, offset = readSince(path, offset); text != "" {
			emit(text)
		}
		if last {
			return
		}
		select {
		case <-ctx.Done():
			last = true
		case <-ticker.C:
		}
	}
}

// Go runs work in the background. Stop ends its context and waits for it.
func Go(work func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

func readSince(path string, offset int64) (text string, next int64) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == offset {
		return "", offset
	}
	file, err := os.Open(path)
	if err != nil {
		return "", offset
	}
	defer file.Close()
	if info.Size() < offset { // it was truncated
		offset = 0
	}
	if skipped := info.Size() - followBytes - offset; skipped > 0 {
		text, offset = clip.Gap(skipped), offset+skipped
	}
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, info.Size()-offset)) // the rest comes with the next look
	return text + string(data), offset + int64(len(data))
}
