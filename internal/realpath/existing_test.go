package realpath

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// caseless finds a file by its name in any letter case.
type caseless struct{ files fstest.MapFS }

func (c caseless) Open(name string) (fs.File, error) {
	_ = fs.WalkDir(c.files, ".", func(stored string, _ fs.DirEntry, _ error) error {
		if strings.EqualFold(stored, name) {
			name = stored
		}
		return nil
	})
	return c.files.Open(name)
}

func TestNamesAreSpeltAsTheDiskHasThem(t *testing.T) {
	const stored = "Users/ana/2026/Éclair Shop/README"
	disk := caseless{fstest.MapFS{stored: {}}}
	for _, typed := range []string{stored, strings.ToLower(stored), strings.ToUpper(stored)} {
		if got := respell(disk, typed); got != stored {
			t.Errorf("%s is spelt %s", typed, got)
		}
	}
	exact := fstest.MapFS{"SHOP/a": {}, "Shop/a": {}, "shop/a": {}}
	for typed := range exact {
		if got := respell(exact, typed); got != typed {
			t.Errorf("where case counts, %s is spelt %s", typed, got)
		}
	}
}

func TestExisting(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	shop := filepath.Join(dir, "Shop")
	if err := os.Mkdir(shop, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("Shop", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(filepath.Join(shop, "src"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("Shop/src", filepath.Join(dir, "deep")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	names := map[string]string{"/": "/", shop + "/": shop, "link": shop, "deep/..": shop, dir + "/deep/..": shop}
	if _, err := os.Stat("shop"); err == nil { // this disk ignores case
		names[strings.ToUpper(shop)] = shop
	}
	for typed, want := range names {
		if got, err := Existing(typed); got != want {
			t.Errorf("Existing(%q) = %q, %v", typed, got, err)
		}
	}
	if _, err := Existing("absent"); !os.IsNotExist(err) {
		t.Errorf("a missing file: %v", err)
	}
}
