// Package ringfile keeps the end of an endless stream in a file of bounded
// size, which other processes can read while it is written.
//
// The file is the count of bytes ever written, as eight bytes, then a ring.
package ringfile

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	headerBytes = 8
	// ringBytes is part of the format.
	ringBytes = 1 << 20
	// readBytes stays clear of the part of the ring that is being overwritten.
	readBytes = ringBytes * 3 / 4
)

// Append adds text to the stream. A file has one writer at a time.
func Append(path, text string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err != nil {
		return err
	}
	defer file.Close()

	total := length(file) + int64(len(text))
	kept := []byte(text[max(0, len(text)-ringBytes):])
	if err := transfer(file.WriteAt, kept, total); err != nil {
		return err
	}
	_, err = file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(total)), 0) //nolint:gosec // not negative
	return err
}

// Read returns the stream from an offset on, or as much of its end as is kept,
// and the offset of that end. A missing file is an empty stream.
func Read(path string, offset int64) (text []byte, end int64, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	end = length(file)
	text = make([]byte, min(max(0, end-max(0, offset)), readBytes))
	return text, end, transfer(file.ReadAt, text, end)
}

func length(file io.ReaderAt) int64 {
	var header [headerBytes]byte
	_, _ = file.ReadAt(header[:], 0)                           // a new file has none, and is empty
	return int64(binary.BigEndian.Uint64(header[:]) << 1 >> 1) //nolint:gosec // the shifts clear the sign
}

// transfer reads or writes the part of the stream that ends at end.
func transfer(at func([]byte, int64) (int, error), data []byte, end int64) error {
	start := (end - int64(len(data))) % ringBytes
	untilWrap := min(int64(len(data)), ringBytes-start)
	if _, err := at(data[:untilWrap], headerBytes+start); err != nil {
		return err
	}
	_, err := at(data[untilWrap:], headerBytes)
	return err
}
