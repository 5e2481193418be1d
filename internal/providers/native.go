package providers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/agent"
	"magi/internal/clip"
	"magi/internal/plaintext"
	"magi/internal/proc"
)

// listTimeout is for an agent that hangs. The slowest takes a few seconds.
const listTimeout = time.Minute

// Archive is a provider whose agent keeps the conversations of its own terminal.
type Archive struct {
	ID  string
	set *Set
	provider
	store agent.Archive
}

// Archives returns the providers that have one.
func (s *Set) Archives() (all []Archive) {
	for _, p := range s.list {
		if store, ok := p.driver.(agent.Archive); ok {
			all = append(all, Archive{ID: p.id, set: s, provider: p, store: store})
		}
	}
	return all
}

// Archive returns that of one provider.
func (s *Set) Archive(id string) (Archive, error) {
	var ids []string
	all := s.Archives()
	for _, a := range all {
		ids = append(ids, a.ID)
	}
	if i := slices.Index(ids, catalog.Spelled(id, ids)); i >= 0 {
		return all[i], nil
	}
	return Archive{}, agentproto.Errorf(agentproto.CodeNotFound, "magi shares conversations with %s, but not with %.40q", strings.Join(ids, ", "), id)
}

// List returns a folder's conversations, the latest first.
func (a Archive) List(ctx context.Context, folder string) (entries []agentproto.Native, _ error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	err := a.set.aside(ctx, func(group *proc.Group, dir string) (err error) {
		entries, err = a.store.Conversations(ctx, agent.Reading{Folder: folder, Group: group, Dir: dir})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the conversations of %s: %w", a.ID, err)
	}
	for i := range entries {
		entry := &entries[i]
		entry.Provider, entry.Title, entry.UpdatedAt = a.ID, clip.Title(entry.Title), entry.UpdatedAt.UTC().Truncate(time.Millisecond)
	}
	slices.SortStableFunc(entries, Newer)
	return entries, nil
}

// listing is what was last offered of a folder's conversations, and how the store's files were then.
type listing struct {
	Stamp   string
	Entries []agentproto.Native
}

func (a Archive) listingPath(folder string) string {
	return filepath.Join(a.set.home.CatalogDir(), fmt.Sprintf("native-%.8x.json", sha256.Sum256([]byte(a.ID+"\x00"+folder))))
}

// Remember keeps a list for Recall. It comes after List, since starting an agent touches its files.
func (a Archive) Remember(folder string, entries []agentproto.Native) {
	if stamp := a.storeStamp(); stamp != "" {
		text, _ := json.Marshal(listing{stamp, entries}) // a cache may fail
		_ = renameio.WriteFile(a.listingPath(folder), text, 0o600, renameio.WithTempDir(a.set.home.CatalogDir()))
	}
}

// Recall returns the remembered list, if the agent's store looks unchanged.
func (a Archive) Recall(folder string) (entries []agentproto.Native, current bool) {
	text, _ := os.ReadFile(a.listingPath(folder))
	list := agent.Decode[listing](text)
	return list.Entries, list.Stamp != "" && list.Stamp == a.storeStamp()
}

// Newer orders conversations, the latest first. Codex counts in seconds, but its ids grow with time.
func Newer(a, b agentproto.Native) int {
	return cmp.Or(b.UpdatedAt.Compare(a.UpdatedAt), cmp.Compare(b.NativeID, a.NativeID))
}

func (a Archive) storeStamp() (stamp string) {
	for _, path := range a.store.StoreFiles() {
		stamp += fileStamp(path)
	}
	return stamp
}

// Replay tells one of a folder's conversations.
func (a Archive) Replay(ctx context.Context, folder, id string, tell agent.Tell) error {
	return a.set.aside(ctx, func(group *proc.Group, dir string) error {
		return a.store.Replay(ctx, agent.Reading{Folder: folder, Group: group, Dir: dir}, id, tell)
	})
}

// Command returns the shell's line that takes up a binding in the agent's own terminal. It has the
// provider's own variables, which may say where the conversations are, but none that looks secret.
func (a Archive) Command(cwd string, binding agentproto.Binding) (result agentproto.NativeCommandResult, _ error) {
	args := a.store.TerminalArgs(binding.Resume, binding.Fork)
	if args == nil {
		return result, agentproto.Errorf(agentproto.CodeNotFound,
			"%s has no copy of this session yet, only the conversation %s that it comes from; it makes one with the next prompt", a.ID, binding.Resume)
	}
	words := []string{"cd", plaintext.ShellQuote(cwd), "&&"}
	for _, entry := range a.spec.Env[a.inherited:] {
		if name, value, _ := strings.Cut(entry, "="); a.looksSecret(name, value) {
			result.Notes = append(result.Notes, "Set "+name+" as config.toml does: it may be a secret, so it is left out here.")
		} else {
			words = append(words, name+"="+plaintext.ShellQuote(value))
		}
	}
	for _, word := range slices.Concat([]string{a.spec.Command}, a.spec.Args, args) {
		words = append(words, plaintext.ShellQuote(word))
	}
	if binding.Fork {
		result.Notes = append(result.Notes, "This opens a copy of the whole conversation that the session comes from, with any later or rewound turns.")
	}
	result.Command = strings.Join(words, " ")
	return result, nil
}

// looksSecret passes only what is plainly harmless: a path, an address with no login, or a switch.
func (a Archive) looksSecret(name, value string) bool {
	address := strings.HasPrefix(value, "http") && strings.HasSuffix(name, "_URL") && !strings.ContainsAny(value, "@?")
	harmless := filepath.IsAbs(value) || address || slices.Contains([]string{"", "0", "1", "true", "false"}, value)
	return !harmless || slices.Contains(a.spec.KeyVariables, name) || strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') // no shell could set it
	})
}
