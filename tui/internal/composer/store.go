package composer

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"magi/internal/drafts"
	"magi/tui/internal/editor"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// saveDelay is how much typing a SIGKILL can cost. Every other end saves it all.
const saveDelay = time.Second

// store is the composer's side of the disk.
type store struct {
	drafts.Store
	key    string // of the draft; empty until the one kept under wanted has been read
	wanted string
	// session is the one in which the person types, for the history to note.
	session string
	slot    *drafts.Slot // belongs to the work on the disk
	dirty   bool
	last    chan struct{} // closed when the latest write is done
	running sync.WaitGroup
	trouble atomic.Pointer[error] // from the latest work, if that failed
}

// onDisk runs work off the loop, after all earlier work.
func (c *Composer) onDisk(work func(drafts.Store) error) {
	before, done := c.store.last, make(chan struct{})
	c.store.last = done
	c.loop.Go(&c.store.running, func() {
		defer close(done)
		if before != nil {
			<-before
		}
		var trouble *error
		if err := work(c.store.Store); err != nil {
			trouble = &err
		}
		if c.store.trouble.Swap(trouble) != trouble {
			c.loop.Post(func() {}) // for the box to show it
		}
	})
}

// warning is for the box's edge. As a remark it would hide why a prompt was
// refused, which on a full disk comes at the same time.
func (s *store) warning() string {
	trouble := s.trouble.Load()
	if trouble == nil {
		return ""
	}
	cause := *trouble
	if errno, ok := errors.AsType[syscall.Errno](cause); ok {
		cause = errno // without the name of a temporary file
	}
	return theme.Failure.Render(text.Excerpt(fmt.Sprintf("Drafts are not saved: %v. Check %s", cause, s.Store)))
}

func (c *Composer) changed() {
	if !c.store.dirty {
		c.store.dirty = true
		c.loop.After(saveDelay, c.save)
	}
}

func (c *Composer) save() {
	if c.store.dirty && c.store.key != "" {
		d := drafts.Draft(c.editor.Draft())
		c.onDisk(func(drafts.Store) error { return c.store.slot.Save(d) })
	}
	c.store.dirty = false
}

// PutAway saves the draft and empties the composer. What is typed from now on
// is for the next key.
func (c *Composer) PutAway() {
	if c.store.key != "" {
		c.setAside()
		if c.store.trouble.Load() != nil {
			c.addToHistory(c.editor.Draft()) // where Up finds it
		}
		c.store.dirty = true
		c.save()
		c.editor = editor.Editor{}
		c.popup.close()
	}
	c.store.key, c.store.wanted = "", ""
}

// Forget is PutAway for a session that was deleted. The draft stays only in this
// window's history, and nothing of the session on the disk.
func (c *Composer) Forget(sessionID string) {
	c.setAside()
	c.addToHistory(c.editor.Draft())
	c.editor = editor.Editor{}
	c.PutAway()
	c.onDisk(func(s drafts.Store) error { return s.Forget(sessionID, nil) })
}

// KeepUnder moves the draft to key, and joins to it those that were left there.
// What is sent from now on counts as typed in the session.
func (c *Composer) KeepUnder(key, sessionID string) {
	old := c.store.key
	c.store.session = sessionID
	if key == c.store.wanted {
		return
	}
	c.store.key, c.store.wanted = "", key // so that nothing overwrites that one before it is read
	c.onDisk(func(s drafts.Store) error {
		before := c.store.slot
		defer before.Close()
		slot, kept, err := s.Open(key)
		c.store.slot = slot
		c.loop.Post(func() {
			if c.store.wanted == key && c.store.key == "" {
				c.store.key = key
				c.Restore(editor.Draft(kept))
			}
		})
		if old != "" {
			err = errors.Join(err, before.Save(drafts.Draft{}))
		}
		return err
	})
	if !c.Empty() {
		c.changed()
	}
}

// setAside joins the draft that Up put aside to the one in sight.
func (c *Composer) setAside() {
	if c.back > 0 {
		c.Restore(c.present)
	}
	c.back = 0
}

// Close saves the draft: in the history, if no session was reached. If it cannot,
// it returns the text. The loop must have ended.
func (c *Composer) Close() (unsaved string) {
	c.setAside()
	if c.store.key == "" {
		c.remember(c.editor.Draft())
	}
	c.store.dirty = true
	c.save()
	c.store.running.Wait()
	c.store.slot.Close()
	if c.store.trouble.Load() != nil || c.store.Store == "" {
		return c.Text()
	}
	return ""
}
