package session

// migrations[n] takes the schema from version n to n+1. Released ones never change.
//
// A host keeps running through an upgrade, on the statements that it was built
// with. So a migration may only add: a table, an index, or a column that has a
// default. TestMigrationsSpareOlderHosts holds them to that.
var migrations = []string{`
CREATE TABLE sessions (
	key        INTEGER PRIMARY KEY AUTOINCREMENT,
	id         TEXT NOT NULL UNIQUE,
	folder     TEXT NOT NULL,
	cwd        TEXT NOT NULL,
	parent_id  TEXT NOT NULL,
	title      TEXT NOT NULL DEFAULT '',
	provider   TEXT NOT NULL DEFAULT '',
	model      TEXT NOT NULL DEFAULT '',
	activity   TEXT NOT NULL DEFAULT 'idle',
	tasks      INTEGER NOT NULL DEFAULT 0,
	reset_at   INTEGER NOT NULL DEFAULT 0, -- times are Unix milliseconds, 0 for none
	updated_at INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_folder ON sessions (folder, updated_at);

CREATE TABLE events (
	session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
	pos     INTEGER NOT NULL,
	run_id  TEXT NOT NULL,
	at      INTEGER NOT NULL,
	name    TEXT NOT NULL,
	item    TEXT,             -- the message or tool call that it is part of
	opens   INTEGER NOT NULL, -- whether it begins an entry of the history
	data    TEXT NOT NULL,
	UNIQUE (session, pos)
) STRICT;
CREATE INDEX events_by_item ON events (session, item, pos) WHERE item IS NOT NULL;
CREATE INDEX events_opening ON events (session, pos) WHERE opens;
CREATE INDEX events_rewound ON events (session, pos) WHERE name = 'session.rewound';

-- The state as of some recent position, so that opening reads few events.
CREATE TABLE snapshots (
	session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
	state   TEXT NOT NULL
) STRICT;

CREATE TABLE runs (
	id            TEXT PRIMARY KEY,
	session       INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
	first_pos     INTEGER NOT NULL,
	last_pos      INTEGER NOT NULL DEFAULT 0,
	waited        INTEGER NOT NULL DEFAULT 0,
	before_commit TEXT NOT NULL DEFAULT '',
	after_commit  TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX runs_by_session ON runs (session, first_pos);

CREATE TABLE limits (
	provider TEXT PRIMARY KEY,
	until    INTEGER NOT NULL
) STRICT;

CREATE VIRTUAL TABLE search USING fts5 (
	text, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2'
);
`, `
ALTER TABLE sessions ADD COLUMN unread INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_calling ON sessions (updated_at) WHERE unread OR activity IN ('waiting', 'limited');

CREATE TABLE allowances (
	provider     TEXT NOT NULL,
	name         TEXT NOT NULL,
	used_percent REAL NOT NULL,
	reset_at     INTEGER NOT NULL,
	seen_at      INTEGER NOT NULL,
	PRIMARY KEY (provider, name)
) STRICT;

CREATE INDEX events_by_native ON events (data ->> 'resume') WHERE name = 'agent.synced';

-- The agents keep the conversations of a deleted session, which must not be offered for import.
CREATE TABLE deleted_natives (id TEXT PRIMARY KEY) STRICT;
`}
