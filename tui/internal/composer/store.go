package composer

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"magi/tui/internal/drafts"
	"magi/tui/internal/editor"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// saveDelay is how much typing a SIGKILL can cost. Every other end saves it all.
const saveDelay = time.Second

// store is the composer's side of the disk.
type store struct {
	drafts.Store
	key     string // of the draft; empty until the one kept under wanted has been read
	wanted  string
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
	if key := c.store.key; c.store.dirty && key != "" {
		d := c.editor.Draft()
		c.onDisk(func(s drafts.Store) error { return s.Save(key, d) })
	}
	c.store.dirty = false
}

// PutAway saves the draft and empties the composer. What is typed from now on
// is for the next key.
func (c *Composer) PutAway() {
	if c.store.key != "" {
		if c.setAside(); c.store.trouble.Load() != nil {
			c.addToHistory(c.editor.Draft()) // where Up finds it
		}
		c.store.dirty = true
		c.save()
		c.editor = editor.Editor{}
		c.popup.close()
	}
	c.store.key, c.store.wanted = "", ""
}

// KeepUnder moves the draft to key, and joins to it the one that was kept there.
func (c *Composer) KeepUnder(key string) {
	old := c.store.key
	if key == c.store.wanted {
		return
	}
	c.store.key, c.store.wanted = "", key // so that nothing overwrites that one before it is read
	c.onDisk(func(s drafts.Store) error {
		kept, err := s.Draft(key)
		c.loop.Post(func() {
			if c.store.wanted == key && c.store.key == "" {
				c.store.key = key
				c.Restore(kept)
			}
		})
		if old != "" {
			err = errors.Join(err, s.Save(old, editor.Draft{}))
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
	if c.store.running.Wait(); c.store.trouble.Load() != nil || c.store.Store == "" {
		return c.Text()
	}
	return ""
}
