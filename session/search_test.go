package session

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
)

func found(t *testing.T, store *Store, query string) string {
	t.Helper()
	var places []string
	for _, hit := range must(store.Search(t.Context(), query, 10)) {
		places = append(places, fmt.Sprint(hit.SessionID, "@", hit.Pos))
	}
	return strings.Join(places, " ")
}

func wantFound(t *testing.T, store *Store, query, want string) {
	t.Helper()
	if got := found(t, store, query); got != want {
		t.Errorf("%q finds %q, want %q", query, got, want)
	}
}

func TestSearch(t *testing.T) {
	store := newStore(t)
	create(t, store, "old").turn("fix the café's upload", `use "NEAR" OR retry_loop(body)`)
	w := create(t, store, "new")
	w.turn("upload it", "私は東京に住んでいます")
	w.turn("again", "Upload done.")
	for query, want := range map[string]string{
		"upload": "new@9 old@3", "CAFE uplo": "old@3", "cafe\u0301": "old@3", "東京": "new@4", "京東": "", "retry_loop(": "old@4", `"near OR`: "old@4",
		"y_l": "old@4", "retryloop": "",
		"upload OR again": "", "upload NOT fix": "", "text:upload": "", `* " - ^`: "", "'; DROP TABLE events; --": "", "a\x00b": "",
	} {
		wantFound(t, store, query, want)
	}
}

func TestSearchFindsPartsOfWordsInAnyScript(t *testing.T) {
	store := newStore(t)
	for query, text := range map[string]string{
		"AccessToken": "call refreshAccessToken()", "httpserver": "newHTTPServer", "kosten": "die Versandkosten", "ТокенДоступа": "обновитьТокенДоступа",
		"οδός": "ΜΕΓΑΛΗΟΔΟΣ", "토큰": "액세스토큰을 갱신", "مستخدم": "للمستخدمين", "משתמש": "והמשתמשים", "टोकन": "एक्सेसटोकन", "ข้าว": "ฉันกินข้าวแล้ว",
		"猫": "那只猫很好", "ｸﾞﾙｰﾌﾟ": "ユーザーグループ名",
	} {
		create(t, store, query).turn(text, "yes")
		wantFound(t, store, query, query+"@3")
	}
	wantFound(t, store, "TokenAccess", "")
}

func TestTheIndexFollowsTheLog(t *testing.T) {
	store := newStore(t)
	first, second := create(t, store, "first"), create(t, store, "second")
	first.turn("apple", "yes")
	second.add(agentproto.SessionRenamed{Title: "banana"})
	wantFound(t, store, "banana", "second@1")
	second.add(agentproto.SessionRenamed{Title: "cherry"})
	wantFound(t, store, "banana", "")

	// The next events take the rowids of the deleted ones.
	if err := store.Delete(t.Context(), "second"); err != nil {
		t.Fatal(err)
	}
	first.add(agentproto.SessionRenamed{Title: "damson"})
	wantFound(t, store, "cherry", "")
	wantFound(t, store, "damson", "first@1")

	// An older magi deletes without a word to the index.
	create(t, store, "third").turn("elder", "yes")
	wantFound(t, store, "elder", "third@3")
	must(store.writer.Exec("DELETE FROM sessions WHERE id = 'third'"))
	first.turn("fig", "yes")
	wantFound(t, store, "fig", "first@9")
	wantFound(t, store, "apple", "first@3")
}

const pageBytes = 4096

func zeroPage(t *testing.T, path string, page int64) {
	t.Helper()
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteAt(make([]byte, pageBytes), (page-1)*pageBytes))
}

func TestADamagedIndexIsRebuilt(t *testing.T) {
	store := newStore(t)
	w := create(t, store, "s")
	w.turn("apple", "yes")
	wantFound(t, store, "apple", "s@3")
	for page := range must(os.Stat(store.indexPath())).Size() / pageBytes {
		zeroPage(t, store.indexPath(), page+1)
		w.turn(fmt.Sprint("prompt ", page), "saved")
		wantFound(t, store, "apple", "s@3")
	}
}

// damage zeroes the first page of a table or an index of a closed database.
func damage(t *testing.T, name string) *Store {
	t.Helper()
	store := newStore(t)
	create(t, store, "s").turn("apple", "yes")
	var page int64
	if err := store.db.QueryRow("SELECT rootpage FROM sqlite_schema WHERE name = ?", name).Scan(&page); err != nil {
		t.Fatal(err)
	}
	_ = store.Close()
	zeroPage(t, store.path, page)
	return openAt(t, store.path)
}

func TestDamageIsNamedWithAWayOut(t *testing.T) {
	for _, name := range []string{"events", "events_by_item", "snapshots", "runs"} {
		store := damage(t, name)
		if err := store.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), store.path+" is damaged") || !strings.Contains(err.Error(), "backup") {
			t.Errorf("%s: %v", name, err)
		}
	}
	store := damage(t, "events")
	_, err := store.Create(t.Context(), "another", agentproto.SessionCreated{})
	if err == nil || !strings.Contains(err.Error(), store.path+" is damaged") || MayPass(err) {
		t.Errorf("writing: %v", err)
	}
}

func TestDamageToTheFirstReleasesIndexHarmsNothing(t *testing.T) {
	store := damage(t, "search_data")
	create(t, store, "another").turn("banana", "yes")
	wantFound(t, store, "apple", "s@3")
	for _, err := range []error{store.Verify(t.Context()), store.Delete(t.Context(), "s"), store.Scrub(t.Context())} {
		if err != nil {
			t.Error(err)
		}
	}
}

func TestADeletedSessionLeavesNoTrace(t *testing.T) {
	const secret = "zqxjkv"
	store := newStore(t)
	// This connection writes as a host of the first release does, before and after.
	older := openAt(t, store.path)
	indexOld := must(older.writer.Prepare("INSERT OR REPLACE INTO search (rowid, text) VALUES (?, ?)"))
	defer indexOld.Close()
	kept, doomed := create(t, store, "kept"), create(t, store, "doomed")
	for i := range 30 {
		kept.turn(fmt.Sprint("harmless ", i), "yes")
		doomed.add(agentproto.SessionRenamed{Title: secret + strings.Repeat("!", i)})
		doomed.turn(fmt.Sprint(i, strings.Repeat(" "+secret, i*100)), secret)
	}
	must(indexOld.Exec(1, secret))
	wantFound(t, store, secret, "doomed@179")

	for _, err := range []error{store.Delete(t.Context(), "doomed"), store.Scrub(t.Context())} {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(indexOld.Exec(2, "harmless"))
	for _, file := range must(os.ReadDir(filepath.Dir(store.path))) {
		if strings.HasSuffix(file.Name(), "-shm") { // it has no text, and closing it would drop SQLite's locks
			continue
		}
		data := must(os.ReadFile(filepath.Join(filepath.Dir(store.path), file.Name())))
		if bytes.Contains(data, []byte("zqx")) || bytes.Contains(data, []byte("qxj")) {
			t.Errorf("%s still has the text", file.Name())
		}
	}
	wantFound(t, store, "harmless", "kept@148")
}

func TestADeletedFileTakesNoPrompt(t *testing.T) {
	store := newStore(t)
	w := create(t, store, "s")
	if err := os.RemoveAll(filepath.Dir(store.path)); err != nil {
		t.Fatal(err)
	}
	err := w.Append(t.Context(), []agentproto.Event{{Pos: 2, Data: agentproto.InputPersisted{}}})
	if err == nil || !strings.Contains(err.Error(), "was deleted") || MayPass(err) {
		t.Errorf("the error is %v", err)
	}
}

// BenchmarkUpkeep has 500 sessions, each with 20 KB of prose that can be searched.
func BenchmarkUpkeep(b *testing.B) {
	ctx, random := b.Context(), rand.New(rand.NewPCG(1, 1))
	store := must(Open(ctx, filepath.Join(b.TempDir(), "sessions.db")))
	defer store.Close()
	vocabulary := strings.Fields(string(must(os.ReadFile("../docs/protocol.md"))))
	for i := range 500 {
		var answers []agentproto.Payload
		for j := range 10 {
			var text strings.Builder
			for text.Len() < 2000 {
				text.WriteString(vocabulary[random.IntN(len(vocabulary))] + " ")
			}
			answers = append(answers, agentproto.MessageReconcile{MessageID: fmt.Sprint(j), Text: text.String()})
		}
		must(store.Create(ctx, fmt.Sprint(i, "."), agentproto.SessionCreated{}, answers...))
	}
	b.Run("index from nothing", func(b *testing.B) {
		for b.Loop() {
			must(0, store.removeIndex())
			must(0, store.Index(ctx))
		}
		b.ReportMetric(float64(must(os.Stat(store.indexPath())).Size())/1e6, "MB")
	})
	for _, query := range []string{"session", "e", "nowhere"} {
		b.Run("search "+query, func(b *testing.B) {
			for b.Loop() {
				must(store.Search(ctx, query, 50))
			}
		})
	}
	b.Run("delete", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(0, store.Delete(ctx, fmt.Sprint(i, ".")))
			must(0, store.Scrub(ctx))
		}
	})
}
