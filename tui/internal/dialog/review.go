package dialog

import (
	"errors"
	"fmt"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/plaintext"
	"magi/tui/internal/live"
	"magi/tui/internal/remote"
	"magi/tui/internal/review"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

// Review offers to have an agent review the session's changes or, if it has made none, all
// uncommitted work. Name is PROVIDER or PROVIDER/MODEL, and empty for a choice.
func (s *Stack) Review(name string) error {
	reviewers, err := s.reviewers(name)
	if err != nil {
		return err
	}
	m := s.menu("Review")
	m.body.Set(remark("Comparing…"))
	var compare func(uncommitted bool)
	compare = func(uncommitted bool) {
		params := agentproto.RunParams{SessionID: s.session.State.SessionID, Uncommitted: uncommitted}
		remote.Read(s.session.Conn, agentproto.RunDiff, params, func(changes agentproto.Diff, err error) {
			switch {
			case len(changes.Files) > 0 && uncommitted:
				s.offerReview(m, Uncommitted.title(), changes, reviewers)
			case len(changes.Files) > 0:
				s.offerReview(m, WholeSession.title(), changes, reviewers)
			case !uncommitted:
				compare(true)
			case err != nil:
				m.body.Set(remark(text.Sentence(err.Error())))
			default:
				m.body.Set(remark("Nothing has changed, so there is nothing to review."))
			}
		})
	}
	compare(false)
	return nil
}

func (s *Stack) reviewers(name string) (wishes []catalog.Wish, _ error) {
	if wish := catalog.Parse(name); name != "" {
		switch p := s.session.Provider(wish.Provider); p.Availability {
		case agentproto.Available, agentproto.Checking:
			return []catalog.Wish{wish}, nil
		case "":
			return nil, fmt.Errorf("there is no provider %.40q; /review alone offers those that are ready", wish.Provider)
		default:
			return nil, fmt.Errorf("%s is %s; /review alone offers those that are ready", p.Name, Readiness(p))
		}
	}
	for _, p := range review.Reviewers(s.session.Providers, s.session.State.Selection) {
		wishes = append(wishes, catalog.Wish{Provider: p.ID})
	}
	if wishes == nil {
		return nil, errors.New("no agent is ready to review; /model says why")
	}
	return wishes, nil
}

// offerReview fills a menu that says what would go to whom. Nothing does until the person chooses.
func (s *Stack) offerReview(m *menu, what string, changes agentproto.Diff, reviewers []catalog.Wish) {
	var items []item
	for _, wish := range reviewers {
		items = append(items, item{label: "Review with " + text.Excerpt(s.session.Providers.Model(wish.Provider, wish.Model)), choose: func() {
			s.Close()
			prompt := review.Prompt(s.session.State.Title, changes)
			live.Call(s.session, agentproto.ReviewStart, func(id string) agentproto.ReviewParams {
				return agentproto.ReviewParams{SessionID: id, Provider: wish.Provider, Model: wish.Model, Prompt: prompt}
			}, s.session.Done)
		}})
	}
	m.items = func() []item { return append(items, cancel) }
	m.body.Set(func(width int) []string {
		size := text.Join(what, plaintext.Count(len(changes.Files), "file"), transcript.Counts(changes.Files...))
		const terms = "The reviewer is sent these changes and the session's title. It works in plan mode, so it can read this folder and change nothing."
		return append([]string{size}, widget.Paragraph(terms, theme.Muted, width)...)
	})
}
