package live

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"magi/agentproto"
	"magi/tui/internal/desktop"
	"magi/tui/internal/remote"
)

// Copy puts text on the clipboard, and says how that went. What names the text.
func (s *Session) Copy(text, what string) {
	s.Loop.Copy(text, func(err error) {
		switch {
		case err == nil:
			s.Say("Copied " + what + ".")
		case errors.Is(err, desktop.ErrRemote):
			s.Say("Sent " + what + " to the terminal's clipboard.")
		default:
			s.Say("Sent " + what + " to the terminal, which may not copy it: " + err.Error() + ".")
		}
	})
}

// PasteImage hands the backend the clipboard's image, and then calls insert with a path that attaches it.
func (s *Session) PasteImage(insert func(path string)) {
	s.Loop.ReadImage(func(png []byte, err error) {
		if err != nil {
			s.Report(fmt.Errorf("%w; a path in the prompt attaches an image too", err))
			return
		}
		sum := sha256.Sum256(png)
		params := agentproto.ImageDropParams{Path: fmt.Sprintf("/clipboard/%x.png", sum[:4]), Data: png}
		remote.Call(s.Conn, agentproto.ImageDrop, params, func(_ agentproto.Empty, err error) {
			s.Report(err)
			if err == nil {
				insert(" " + params.Path + " ")
			}
		})
	})
}
