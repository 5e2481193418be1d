package session

import (
	"context"
	"slices"

	"magi/agentproto"
)

// LastRewind returns the session's latest [agentproto.Rewound] and its
// position, which is 0 if there is none.
func (s *Store) LastRewind(ctx context.Context, id string) (agentproto.Rewound, int64, error) {
	rows, err := query(ctx, s.db, scanEvent,
		"SELECT "+eventColumns+` FROM events INDEXED BY events_rewound
		WHERE session = (SELECT key FROM sessions WHERE id = ?) AND name = 'session.rewound' ORDER BY pos DESC LIMIT 1`, id)
	if len(rows) == 0 {
		return agentproto.Rewound{}, 0, err
	}
	rewound, _ := rows[0].event(id).Data.(agentproto.Rewound)
	return rewound, rows[0].pos, nil
}

// Forks returns, for the log less cuts, the latest place at which each agent can
// fork its own session, and the agent that spoke last.
func (s *Store) Forks(ctx context.Context, id string, cuts []agentproto.Span) (forks map[string]agentproto.Binding, last string, err error) {
	rows, err := query(ctx, s.db, scanEvent, "SELECT "+eventColumns+` FROM events
		WHERE session = (SELECT key FROM sessions WHERE id = ?) AND name = 'agent.synced' ORDER BY pos`, id)
	forks = map[string]agentproto.Binding{}
	for _, row := range rows {
		synced, ok := row.event(id).Data.(agentproto.AgentSynced)
		if !ok || isCut(cuts, row.pos) {
			continue
		}
		if last = synced.Provider; synced.Mark != "" {
			synced.Fork = true
			forks[last] = synced.Binding
		}
	}
	return forks, last, err
}

func isCut(cuts []agentproto.Span, pos int64) bool {
	return slices.ContainsFunc(cuts, func(cut agentproto.Span) bool { return cut.From <= pos && pos < cut.To })
}
