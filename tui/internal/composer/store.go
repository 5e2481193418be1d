package composer

import (
	"fmt"
	"sync"
	"time"

	"magi/tui/internal/drafts"
	"magi/tui/internal/editor"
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
		if err := work(c.store.Store); err != nil {
			c.loop.Post(func() {
				c.report(fmt.Errorf("drafts and prompt history are not being kept: %w; make room or mend its permissions", err))
			})
		}
	})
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

// Switch puts the draft away, and brings out the one that was kept under key.
// What was typed before there was any key stays.
func (c *Composer) Switch(key string) {
	if key == c.store.wanted {
		return
	}
	if c.store.key != "" {
		c.setAside()
		c.save()
		c.editor = editor.Editor{}
		c.popup.close()
	}
	c.store.key = "" // so that nothing overwrites the draft before it is read
	c.onDisk(func(s drafts.Store) error {
		d, err := s.Draft(key)
		c.loop.Post(func() {
			if c.store.wanted == key {
				c.store.key = key
				c.Restore(d)
				c.changed()
			}
		})
		return err
	})
	c.store.wanted = key
}

// Rekey keeps the draft under another key from now on.
func (c *Composer) Rekey(key string) {
	if key == c.store.wanted {
		return
	}
	if old := c.store.key; old != "" {
		c.onDisk(func(s drafts.Store) error { return s.Save(old, editor.Draft{}) })
	}
	c.store.key, c.store.wanted = key, key
	c.changed()
}

// setAside joins the draft that Up put aside to the one in sight.
func (c *Composer) setAside() {
	if c.back > 0 {
		c.Restore(c.present)
	}
	c.back = 0
}

// Close saves the draft: in the history, if no session was reached. The loop
// must have ended.
func (c *Composer) Close() {
	c.setAside()
	if c.store.key == "" {
		c.remember(c.editor.Draft())
	}
	c.store.dirty = true
	c.save()
	c.store.running.Wait()
}
