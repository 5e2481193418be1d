package agent

import (
	"context"
	"io"
	"os"
	"time"
)

const (
	followInterval = 250 * time.Millisecond
	// followBytes is the most that one look reads. Of a flood, the end matters.
	followBytes = 256 << 10
)

// FollowFile passes on what is appended to a file, which need not exist yet,
// until ctx ends. It then looks once more.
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
	offset = max(offset, info.Size()-followBytes)
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, info.Size()-offset)) // the rest comes with the next look
	return string(data), offset + int64(len(data))
}
