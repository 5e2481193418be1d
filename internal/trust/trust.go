// Package trust remembers what the person has let a folder run. Trust is given
// to each hook, server and plugin as it was, and not to the folder's path.
package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"magi/internal/config"
)

// byContent is the second line of a record, between the folder and the digests.
const byContent = "trusted by content"

// Item is one thing that a folder would run, or by which it loosens an agent's permissions.
type Item struct {
	// Name says where it is, for the person.
	Name   string
	digest string
}

// NewItem returns the item with this name and content.
func NewItem(name, content string) Item {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s", name, content))
	return Item{Name: name, digest: hex.EncodeToString(sum[:])}
}

// Record is what the person has trusted in a folder and its worktrees. It is
// not inherited: a repository cloned into a trusted folder is still a stranger's.
type Record struct {
	// Exists is set if they ever trusted the folder.
	Exists bool
	// PathOnly is set if an earlier release wrote the record, which lists no content.
	PathOnly bool

	folder, file string
	digests      []string
}

// Load reads a folder's record. One that cannot be read trusts nothing.
func Load(home config.Home, folder string) Record {
	record := Record{folder: folder, file: home.TrustFile(folder)}
	text, err := os.ReadFile(record.file)
	_, digests, hasContent := strings.Cut(string(text), "\n"+byContent+"\n")
	record.Exists, record.PathOnly, record.digests = err == nil, len(text) > 0 && !hasContent, strings.Fields(digests)
	return record
}

// Untrusted returns the names of the items that are new or changed.
func (r Record) Untrusted(items []Item) (names []string) {
	trusted := map[string]bool{}
	for _, digest := range r.digests {
		trusted[digest] = true
	}
	for _, item := range items {
		if !trusted[item.digest] && !slices.Contains(names, item.Name) {
			names = append(names, item.Name)
		}
	}
	return names
}

// Grant adds items. What was trusted stays so, or each change of branch would ask again.
func (r Record) Grant(items []Item) error {
	digests := slices.Clone(r.digests)
	for _, item := range items {
		digests = append(digests, item.digest)
	}
	slices.Sort(digests)
	text := strings.Join(append([]string{r.folder, byContent}, slices.Compact(digests)...), "\n") + "\n"
	err := os.MkdirAll(filepath.Dir(r.file), 0o700)
	if err == nil {
		err = renameio.WriteFile(r.file, []byte(text), 0o600, renameio.WithTempDir(filepath.Dir(r.file)))
	}
	if err != nil {
		return fmt.Errorf("trust %s: %w", r.folder, err)
	}
	return nil
}
