package providers

import (
	"slices"

	"magi/internal/config"
)

// InProcess reports whether a provider's agent is the built-in one, which runs inside the host.
func (s *Set) InProcess(id string) bool {
	return slices.ContainsFunc(s.list, func(p provider) bool {
		return p.id == id && slices.Contains([]config.Type{config.OpenAI, config.Ollama, config.Demo}, p.kind)
	})
}
