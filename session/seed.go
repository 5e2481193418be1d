package session

import (
	"context"
	"errors"
	"iter"

	"magi/agentproto"
)

// seedBatch keeps each transaction short: the hosts of other sessions wait for it.
const seedBatch = 500

// Seed stores a new session from events that took place elsewhere, in another session or in an
// agent's own terminal. The first is its [agentproto.SessionCreated]. Seed numbers them from 1.
// If it fails, nothing is left. Lists show a session once it has a title, so that should come last.
func (s *Store) Seed(ctx context.Context, id string, events iter.Seq2[agentproto.Event, error]) error {
	log := &Log{store: s, past: true}
	err := log.appendAll(ctx, id, events)
	if err != nil && log.key != 0 {
		err = errors.Join(err, s.Delete(context.WithoutCancel(ctx), id))
	}
	return err
}

func (l *Log) appendAll(ctx context.Context, id string, events iter.Seq2[agentproto.Event, error]) error {
	var batch []agentproto.Event
	for event, err := range events {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		event.SessionID, event.Pos = id, l.state.Pos+int64(len(batch))+1
		batch = append(batch, event)
		if len(batch) == seedBatch {
			if err := l.Append(ctx, batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return l.Append(ctx, batch)
}

// Through returns a session's events from the first to the one at pos.
func (s *Store) Through(ctx context.Context, id string, pos int64) iter.Seq2[agentproto.Event, error] {
	return func(yield func(agentproto.Event, error) bool) {
		for after := int64(0); after < pos; {
			events, _, err := s.Events(ctx, id, after)
			if err == nil && len(events) == 0 {
				err = unknownSession(id) // it was deleted meanwhile
			}
			if err != nil {
				yield(agentproto.Event{}, err)
				return
			}
			for _, event := range events {
				if event.Pos > pos || !yield(event, nil) {
					return
				}
				after = event.Pos
			}
		}
	}
}

// Prompt returns the message that began a run, unless no person's did.
func (s *Store) Prompt(ctx context.Context, run Run) (agentproto.Message, error) {
	events, _, err := s.History(ctx, run.SessionID, HistoryQuery{After: run.First, Limit: 1, Uncut: true})
	for _, event := range events {
		if prompt, ok := event.Data.(agentproto.InputPersisted); ok && prompt.TaskID == "" && event.RunID == run.ID {
			return prompt.Message, err
		}
	}
	return agentproto.Message{}, err
}
