package session

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"magi/agentproto"
)

const (
	snippetLead  = 30
	snippetBytes = 160
	// maxQueryBytes is far more than anybody types.
	maxQueryBytes = 1024
)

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
	case agentproto.ApprovalResolved:
		texts := append([]string{data.Plan}, slices.Concat(data.Answers...)...)
		for _, question := range data.Questions {
			texts = append(texts, question.Text)
		}
		return strings.TrimSpace(strings.Join(texts, "\n"))
	}
	return ""
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// Search finds titles, prompts, answers and commands that have all the words
// of text, also within longer ones, ignoring case and accents. It returns the
// last match of each session, the newest session first.
func (s *Store) Search(ctx context.Context, text string, limit int) ([]agentproto.SearchHit, error) {
	if len(text) > maxQueryBytes {
		return nil, agentproto.Errorf(agentproto.CodeLimitExceeded, "a query may take %d bytes", maxQueryBytes)
	}
	words := strings.Fields(text)
	hits := []agentproto.SearchHit{}
	expression := matchAll(words)
	if expression == "" {
		return hits, nil
	}
	var matches []int64
	err := s.withIndex(ctx, func(index *index) (err error) {
		matches, err = index.lastMatches(ctx, expression, limit)
		return err
	})
	if err != nil {
		return nil, err
	}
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
