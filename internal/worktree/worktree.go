// Package worktree sees a git worktree of magi's from start to merge: making and filling
// it, measuring its work, bringing that into the checkout that it came from, and removing it.
//
// A worktree is the folder worktrees/PROJECT/NAME in the state folder. What magi knows of
// it is in .NAME beside it, and its starting snapshot is in the project's checkpoint store.
package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/realpath"
	"magi/internal/snapshot"
	"magi/internal/workspace"
)

const branchPrefix = "magi/"

// The files beside a worktree.
const (
	sourceFile   = "source.json"
	sizeFile     = "size.json"
	setupFile    = "needs-setup"
	creatingFile = "creating"
)

// Worktree is the place of one, which may since have been removed.
type Worktree struct{ Root string }

// At returns the worktree that holds a real path. It starts no process.
func At(home config.Home, dir string) (Worktree, bool) {
	if !strings.Contains(dir, "/"+filepath.Base(home.WorktreeDir())+"/") { // spares a long list the disk
		return Worktree{}, false
	}
	all, _ := realpath.Existing(home.WorktreeDir()) // without it, nothing is below it
	below, ok := workspace.Below(all, dir)
	if parts := strings.Split(below, "/"); ok && len(parts) >= 2 {
		return Worktree{filepath.Join(all, parts[0], parts[1])}, true
	}
	return Worktree{}, false
}

// Name is what the person called it.
func (w Worktree) Name() string { return filepath.Base(w.Root) }

// Owner is its name in the checkpoint store.
func (w Worktree) Owner() string {
	project := filepath.Base(filepath.Dir(w.Root))
	return fmt.Sprintf("worktree-%s-%x", project[strings.LastIndexByte(project, '-')+1:], w.Name())
}

func (w Worktree) file(name string) string {
	return filepath.Join(filepath.Dir(w.Root), "."+w.Name(), name)
}

// load leaves value as it is if the file is missing, as all are for a worktree of magi's first release.
func (w Worktree) load(name string, value any) {
	if data, err := os.ReadFile(w.file(name)); err == nil {
		_ = json.Unmarshal(data, value) // save wrote it whole
	}
}

func (w Worktree) save(name string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = os.MkdirAll(w.file(""), 0o700)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(w.file(name), data, 0o600)
}

// Summary returns its name, and the size of its work as last measured.
func (w Worktree) Summary() *agentproto.Worktree {
	summary := agentproto.Worktree{Name: w.Name()}
	w.load(sizeFile, &summary)
	return &summary
}

// NeedsSetup reports whether the project's setup command has yet to succeed in it.
func (w Worktree) NeedsSetup() bool {
	_, err := os.Stat(w.file(setupFile))
	return err == nil
}

// SetupDone records that the setup command has succeeded.
func (w Worktree) SetupDone() error { return os.RemoveAll(w.file(setupFile)) }

// source is where a worktree came from.
type source struct {
	// Checkout is the top of the working tree. It was on Branch, or on none.
	Checkout string `json:"checkout"`
	Branch   string `json:"branch"`
	// Copies has a stamp of each ignored file that was copied from there.
	Copies map[string]string `json:"copies,omitempty"`
}

// baseline is the part of a worktree that is not its own work, or not any more: its starting
// snapshot, or the state in which it was last merged. It is a commit, and changes to that.
type baseline struct {
	Commit  string            `json:"commit"`
	Changes []snapshot.Change `json:"changes,omitempty"`
}

func (w Worktree) baselineRef() snapshot.Ref {
	return snapshot.Ref{Owner: w.Owner(), Group: snapshot.Permanent, Name: "baseline"}
}

func (w Worktree) setBaseline(ctx context.Context, store *snapshot.Store, b baseline) error {
	commit, err := store.Write(ctx, b, b.Changes)
	if err != nil {
		return err
	}
	return store.Keep(w.baselineRef(), commit)
}

// Open is a worktree with its repository and its project's store.
type Open struct {
	Worktree
	Store *snapshot.Store

	repo *workspace.Repo
	// checkout is nil if that is gone.
	checkout *workspace.Repo
	source   source
	baseline baseline
}

// ErrGone reports a worktree that was removed by hand.
var ErrGone = errors.New("the worktree is gone")

// Open opens the worktree. Folder is where its session was started.
func (w Worktree) Open(ctx context.Context, home config.Home, folder string, trust workspace.Trust) (*Open, error) {
	repo, err := openGuarded(ctx, w.Root, trust)
	if errors.Is(err, workspace.ErrNoRepo) {
		return nil, fmt.Errorf("%w: %s", ErrGone, w.Root)
	} else if err != nil {
		return nil, err
	}
	o := &Open{Worktree: w, repo: repo}
	w.load(sourceFile, &o.source)
	checkout, err := workspace.OpenTop(ctx, cmp.Or(o.source.Checkout, folder))
	if err != nil { // it has moved, or was never recorded
		checkout, err = workspace.OpenNearest(ctx, folder)
	}
	if err == nil && checkout.CommonDir == repo.CommonDir && checkout.Root != repo.Root {
		if o.checkout, err = checkout.Guarded(ctx, trust); err != nil {
			return nil, err
		}
		if o.source.Checkout == "" {
			o.source.Branch, _ = branchOf(ctx, checkout) // any branch will do
		}
		o.source.Checkout = checkout.Root
	}
	stores := append(snapshot.Find(home.CheckpointDir(), w.Owner()), snapshot.Locate(home.CheckpointDir(), repo))
	if o.Store, err = stores[0].Open(ctx); err != nil {
		return nil, err
	}
	if o.baseline, err = snapshot.Record[baseline](ctx, o.Store, w.baselineRef()); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Close closes the store.
func (o *Open) Close() { o.Store.Close() }

// Checkout is the top of the working tree that it came from.
func (o *Open) Checkout() string { return o.source.Checkout }

func openGuarded(ctx context.Context, root string, trust workspace.Trust) (*workspace.Repo, error) {
	repo, err := workspace.OpenTop(ctx, root)
	if err != nil {
		return nil, err
	}
	return repo.Guarded(ctx, trust)
}

func branchOf(ctx context.Context, repo *workspace.Repo) (string, error) {
	return repo.Git().Run(ctx, "branch", "--show-current")
}
