package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/internal/clip"
)

func TestFollowFileMarksWhatItSkips(t *testing.T) {
	path, end := filepath.Join(t.TempDir(), "output"), strings.Repeat("x", followBytes)
	if err := os.WriteFile(path, []byte("skipped"+end), 0o600); err != nil {
		t.Fatal(err)
	}
	var got string
	Go(func(ctx context.Context) { FollowFile(ctx, path, func(text string) { got += text }) })()
	if got != clip.Gap(7)+end {
		t.Errorf("got %d bytes, beginning %.40q", len(got), got)
	}
}
