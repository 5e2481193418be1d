package headless

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"magi/agentproto"
)

// ReadPrompt reads a piped prompt. However it was saved, the same text gives
// the same prompt.
func ReadPrompt(r io.Reader) (string, error) {
	limit := agentproto.ExtendedLimits().PromptBytes
	mostRaw := int64(len("\r\n") * limit) // the limit is on the text, whatever its line ends
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())), mostRaw+1))
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	switch {
	case err != nil:
		return "", fmt.Errorf("read the piped input: %w", err)
	case len(text) > limit:
		return "", fmt.Errorf("the piped input is over the limit of %d bytes; put it in a file and name that in the prompt", limit)
	case strings.ContainsRune(text, 0):
		return "", errors.New("the piped input has a NUL byte, so it is not text; to attach an image, name its path in the prompt")
	case !utf8.ValidString(text):
		return "", errors.New("the piped input is not UTF-8 text; convert it first, as with `iconv -f windows-1252 -t utf-8`")
	}
	return strings.TrimRight(text, " \t\n"), nil
}
