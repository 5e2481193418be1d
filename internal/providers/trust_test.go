package providers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/config"
)

func TestAFolderTrustedByItsPathIsTrustedForWhatItHoldsWhenNextOpened(t *testing.T) {
	home, dir, bin := config.Home{StateDir: t.TempDir()}, t.TempDir(), t.TempDir()
	write := func(path, text string) {
		t.Helper()
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	write(bin+"/claude", "")
	write(bin+"/codex", "")
	write(dir+"/.mcp.json", `{"mcpServers":{"old":{"command":"a"}}}`)
	write(home.TrustFile(dir), dir+"\n")
	set := New(home, config.Config{}, []string{"PATH=" + bin, "HOME=" + filepath.Dir(dir)})
	origin := agentproto.SessionCreated{Folder: dir, Cwd: dir}
	open := func() error {
		set.AdoptTrust(t.Context(), origin)
		_, err := set.Driver("claude", origin)
		return err
	}
	if err := open(); err != nil {
		t.Fatal(err)
	}

	write(dir+"/.mcp.json", `{"mcpServers":{"old":{"command":"a"},"new":{"command":"b"}}}`)
	write(dir+"/.codex/config.toml", "notify = ['c']")
	err := open()
	if agentproto.CodeOf(err) != agentproto.CodeUntrusted || strings.Contains(err.Error(), "mcpServers.old") ||
		!strings.Contains(err.Error(), "mcpServers.new") || !strings.Contains(err.Error(), "config.toml: notify") {
		t.Fatalf("after a change: %v", err)
	}
	if err := set.Trust(t.Context(), origin); err != nil || open() != nil {
		t.Errorf("after trusting it again: %v, %v", err, open())
	}
}
