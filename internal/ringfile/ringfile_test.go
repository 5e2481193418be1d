package ringfile

import (
	"math/rand/v2"
	"path/filepath"
	"testing"
)

func TestReadGivesTheEndOfTheStream(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tasks", "output")
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	var stream []byte
	for _, size := range []int{0, 10, 600_000, 1, 600_000, ringBytes + 5, 77} {
		piece := make([]byte, size)
		_, _ = source.Read(piece)
		if err := Append(path, string(piece)); err != nil {
			t.Fatal(err)
		}
		stream = append(stream, piece...)
		for _, offset := range []int{-1, 0, random.IntN(len(stream) + 1), len(stream), len(stream) + 1} {
			want := stream[min(max(0, offset, len(stream)-readBytes), len(stream)):]
			if got, end, err := Read(path, int64(offset)); err != nil || end != int64(len(stream)) || string(got) != string(want) {
				t.Fatalf("from %d of %d: %d bytes to %d, %v; want %d", offset, len(stream), len(got), end, err, len(want))
			}
		}
	}
}
