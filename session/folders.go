package session

import "context"

// StartedUnder returns the ids of the sessions that were started in dir or below it.
func (s *Store) StartedUnder(ctx context.Context, dir string) ([]string, error) {
	return query(ctx, s.db, scanText, "SELECT id FROM sessions WHERE substr(folder || '/', 1, length(?1) + 1) = ?1 || '/' ORDER BY key", dir)
}
