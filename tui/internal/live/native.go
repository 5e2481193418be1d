package live

import (
	"context"

	"magi/agentproto"
	"magi/internal/client"
	"magi/tui/internal/remote"
	"magi/tui/internal/text"
)

// Natives calls found with each agent's own conversations in this folder, as it answers. Cached spares starting an agent.
func (s *Session) Natives(cached bool, found func(agentproto.NativeListResult)) {
	if s.Plain() {
		return
	}
	remote.Read(s.Conn, agentproto.ProviderList, agentproto.ProviderListParams{}, func(list agentproto.ProviderListResult, _ error) {
		for _, provider := range list.Providers {
			params := agentproto.NativeListParams{Provider: provider.ID, Cached: cached}
			remote.Read(s.Conn, agentproto.NativeList, params, func(result agentproto.NativeListResult, _ error) { found(result) }) // an older backend has none
		}
	})
}

// Import makes a session of an agent's own conversation, and goes there.
func (s *Session) Import(native agentproto.Native) {
	s.Say("Bringing in the conversation from " + text.Excerpt(s.Providers.Provider(native.Provider)) + "…")
	s.leave()
	s.arrival = func() { s.Remark = Remark{} }
	s.attachAnother("", func(ctx context.Context, c *client.Session) error {
		made, err := client.Call(ctx, c, agentproto.NativeImport, native.NativeRef)
		if err != nil {
			return err
		}
		return c.Open(ctx, made.SessionID)
	})
}
