package builtin

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
)

// view is what the model has been shown of a file.
type view struct {
	// Digest is of all of the file at the time.
	Digest string `json:"digest"`
	// Lines is how many it has seen from the start, while that is not the whole.
	Lines int  `json:"lines,omitempty"`
	Whole bool `json:"whole,omitempty"`
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// realPath gives a file one name, whichever link led to it.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// sawPart notes that the next message shows a part of the file whose text is given.
func (h *history) sawPart(path, text string, shown part) {
	path = realPath(path)
	v := h.views[path]
	if sum := digest(text); v.Digest != sum {
		v = view{Digest: sum}
	}
	if !v.Whole && shown.first <= v.Lines+1 {
		v.Lines, v.Whole = max(v.Lines, shown.first+shown.lines-1), shown.toEnd
	}
	h.newViews[path] = v
}

// sawWhole notes that the model knows all of a file, having written it.
func (h *history) sawWhole(path, text string) {
	h.newViews[realPath(path)] = view{Digest: digest(text), Whole: true}
}

// checkKnown returns nil if the model has seen all of a file's present text, so
// that replacing it destroys nothing unseen.
func (h *history) checkKnown(path, text string) error {
	v, seen := h.views[realPath(path)]
	switch {
	case text == "":
		return nil
	case !seen:
		return errors.New("the file exists and has not been read; read it with the read tool first, or use edit")
	case v.Digest != digest(text):
		return errors.New("the file has changed since it was read; read it again, and keep those changes")
	case !v.Whole:
		return errors.New("only a part of the file has been read; read all of it first, or use edit")
	}
	return nil
}
