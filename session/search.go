package session

import (
	"context"
	"database/sql"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"magi/agentproto"
)

const (
	// A row of the index is a session's key and, in its low bits, the position
	// of an entry. So a session's rows are a range, and need no other column.
	posBits = 32
	// titlePos is the row of the title: that of the session's first event.
	titlePos = 1

	snippetLead  = 30
	snippetBytes = 160
	// maxQueryBytes is far more than anybody types.
	maxQueryBytes = 1024
)

func searchRow(key, pos int64) int64 { return key<<posBits | pos }

// searchable returns the text by which an event can be found.
func searchable(data agentproto.Payload) string {
	switch data := data.(type) {
	case agentproto.SessionRenamed:
		return data.Title
	case agentproto.InputPersisted:
		return data.Text
	case agentproto.MessageReconcile:
		if data.Kind == agentproto.KindAnswer {
			return data.Text
		}
	case agentproto.Tool:
		if data.State != agentproto.WorkRunning {
			return data.Subject
		}
	}
	return ""
}

func (l *Log) indexText(ctx context.Context, tx *sql.Tx, event agentproto.Event, item sql.NullString) error {
	text := searchable(event.Data)
	if text == "" {
		return nil
	}
	pos := event.Pos
	if _, renamed := event.Data.(agentproto.SessionRenamed); renamed {
		pos = titlePos
	} else if item.Valid {
		err := tx.QueryRowContext(ctx, "SELECT min(pos) FROM events INDEXED BY events_by_item WHERE session = ? AND item = ?", l.key, item).Scan(&pos)
		if err != nil {
			return err
		}
	}
	_, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO search (rowid, text) VALUES (?, ?)", searchRow(l.key, pos), spaced(text))
	return err
}

// spaced makes a word of each character of the scripts that have no spaces,
// which the tokenizer would otherwise take a sentence at a time.
func spaced(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// matchAll returns the FTS5 expression for words, each quoted so that none is
// an operator. The last may be unfinished.
func matchAll(words []string) string {
	var phrases []string
	for _, word := range words {
		if strings.ContainsFunc(word, isWordRune) {
			phrases = append(phrases, `"`+strings.NewReplacer(`"`, " ", "\x00", " ").Replace(spaced(word))+`"`)
		}
	}
	if len(phrases) == 0 {
		return ""
	}
	return strings.Join(phrases, " ") + "*"
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// Search finds titles, prompts, answers and commands that have all the words
// of text, ignoring case and accents. It returns the last match of each
// session, the newest session first.
func (s *Store) Search(ctx context.Context, text string, limit int) ([]agentproto.SearchHit, error) {
	if len(text) > maxQueryBytes {
		return nil, agentproto.Errorf(agentproto.CodeLimitExceeded, "a query may take %d bytes", maxQueryBytes)
	}
	words := strings.Fields(text)
	matches, err := s.lastMatches(ctx, matchAll(words), limit)
	if err != nil {
		return nil, err
	}
	hits := []agentproto.SearchHit{}
	for _, match := range matches {
		rows, err := query(ctx, s.db, scanEntry, "SELECT "+entryColumns+" FROM sessions WHERE key = ?", match>>posBits)
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			continue // deleted just now
		}
		hit := agentproto.SearchHit{SessionEntry: rows[0].SessionEntry, Pos: match & (1<<posBits - 1)}
		found := hit.Title
		if hit.Pos != titlePos {
			events, _, err := s.History(ctx, hit.SessionID, HistoryQuery{After: hit.Pos - 1, Before: hit.Pos + 1, Uncut: true})
			if err != nil {
				return nil, err
			}
			if len(events) > 0 {
				found = searchable(events[0].Data)
			}
		}
		hit.Snippet = snippet(found, words)
		hits = append(hits, hit)
	}
	return hits, nil
}

func (s *Store) lastMatches(ctx context.Context, expression string, limit int) ([]int64, error) {
	if expression == "" {
		return nil, nil
	}
	rows, err := s.db.QueryContext(ctx, "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC", expression)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var matches []int64
	for len(matches) < limit && rows.Next() {
		var match int64
		if err := rows.Scan(&match); err != nil {
			return nil, err
		}
		if len(matches) == 0 || matches[len(matches)-1]>>posBits != match>>posBits {
			matches = append(matches, match)
		}
	}
	return matches, rows.Err()
}

// snippet returns one line of text from around the first of the words in it.
func snippet(text string, words []string) string {
	start := 0
	for _, word := range words {
		word = strings.TrimFunc(word, func(r rune) bool { return !isWordRune(r) })
		pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(word))
		if word == "" || err != nil {
			continue
		}
		if at := pattern.FindStringIndex(text); at != nil {
			start = max(0, at[0]-snippetLead)
			break
		}
	}
	end := min(len(text), start+snippetBytes)
	line := strings.Join(strings.Fields(strings.ToValidUTF8(text[start:end], "")), " ")
	if start > 0 {
		line = "…" + line
	}
	if end < len(text) {
		line += "…"
	}
	return line
}
