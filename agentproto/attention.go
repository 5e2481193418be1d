package agentproto

import "time"

// SessionWatch lists the sessions, of any folder, that wait for a person, are limited or have
// finished unread, and marks the attached one as read. From then on [SessionsChanged] is sent
// when the list may have changed. It comes with magi.host.
const SessionWatch Method[Empty, WatchResult] = "session.watch"

// WatchResult leaves out the attached session. The most urgent is first.
type WatchResult struct {
	Entries []SessionEntry `json:"entries"`
}

// SessionsChanged says that [SessionWatch] may have news. It is not logged.
type SessionsChanged struct{}

// EventName implements [Payload].
func (SessionsChanged) EventName() string { return "sessions.changed" }

// SeenWindow is a [UsageWindow], and when it was last reported.
type SeenWindow struct {
	UsageWindow
	SeenAt time.Time `json:"seen_at"`
}
