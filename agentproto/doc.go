// Package agentproto is version 1 of the magi-code.local-agent protocol and its
// magi.host extension: frames, methods, events and limits, with a [Client] and
// a [Server] to carry them.
//
// The events are magi's one vocabulary. Drivers produce them, the log stores
// them, the wire carries them, and [State.Apply] folds them for whoever needs
// to know where a session stands.
//
// Where magi.host adds to a version 1 request or result, the addition is a
// field named Host, which a plain peer never sends or sees. docs/protocol.md
// describes the wire.
package agentproto
