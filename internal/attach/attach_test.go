package attach

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const png = "\x89PNG\r\n\x1a\n"

func newPlace(t *testing.T) Place {
	dir := t.TempDir()
	return Place{Dir: dir, Home: dir, Dropped: Dropped(t.TempDir()), Kept: t.TempDir()}
}

func (p Place) write(t *testing.T, name, content string) string {
	path := filepath.Join(p.Dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPathsHoweverTheyWereTypedOrDropped(t *testing.T) {
	p := newPlace(t)
	for name, prompts := range map[string][]string{
		"Screen Shot é.PNG": {
			"look at Screen Shot é.PNG, please", "'DIR/Screen Shot é.PNG'", `@Screen\ Shot\ é.PNG`,
			"see ~/Screen Shot é.PNG and ./Screen Shot é.PNG", "(file://DIR/Screen%20Shot%20%C3%A9.PNG)",
		},
		"Q&A.png":          {`what's in DIR/Q\&A.png?`, `"DIR/Q&A.png"`, "Q&A.png", `~/Q\&A.png`},
		"it's [1] $5!.jpg": {`'DIR/it'\''s [1] $5!.jpg' `, `DIR/it\'s\ \[1\]\ \$5\!.jpg`, `"DIR/it's [1] \$5!.jpg"`},
	} {
		path := p.write(t, name, png)
		for _, prompt := range prompts {
			if images, others := p.Images(strings.ReplaceAll(prompt, "DIR", p.Dir)); !slices.Equal(images, []string{path}) || others != nil {
				t.Errorf("%s names %q, and not %q", prompt, images, others)
			}
		}
	}
}

func TestWhatCannotBeAttachedIsSaid(t *testing.T) {
	p := newPlace(t)
	p.write(t, "fake.png", "just text")
	if err := os.Truncate(p.write(t, "huge.png", png), MaxImageBytes+1); err != nil {
		t.Fatal(err)
	}
	prompt := "make logo.png from https://example.com/a.png, fake.png, huge.png, ~/gone.png and @lost.gif:"
	for i := range maxImages + 1 {
		prompt += " " + p.write(t, fmt.Sprint(i, ".png"), png)
	}
	images, others := p.Images(prompt)
	want := []string{
		"fake.png: " + errNoImage.Error(), "huge.png: it is over 20 MiB", "gone.png: there is no such file",
		"lost.gif: there is no such file", "10.png: a prompt takes 10 images",
	}
	for i := range want {
		want[i] = p.Dir + "/" + want[i]
	}
	if len(images) != maxImages || !slices.Equal(others, want) {
		t.Errorf("%d are attached, and not %q", len(images), others)
	}
}

func TestADroppedImageOutlivesItsFile(t *testing.T) {
	p := newPlace(t)
	if err := p.Dropped.Put("/gone/shot 1.png", []byte(png)); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		images, others := p.Images(`look: /gone/shot\ 1.png`)
		if len(images) != 1 || !strings.HasPrefix(images[0], p.Kept) || others != nil {
			t.Fatalf("got %q, and not %q", images, others)
		}
	}
}

func TestADropHoldsNothingButPaths(t *testing.T) {
	p := newPlace(t)
	a, b := p.write(t, "a b.png", png), p.write(t, "c.png", png)
	for paste, want := range map[string][]string{
		a: {a}, "'" + a + "' ": {a}, a + "\n" + b: {a, b}, `~/a\ b.png file://` + b: {a, b}, "/not/here.png": {"/not/here.png"},
		"error: cannot open " + b: nil, "+" + b: nil, "": nil,
	} {
		if got := InDrop(paste, p.Home); !slices.Equal(got, want) {
			t.Errorf("%q drops %q, want %q", paste, got, want)
		}
	}
}
