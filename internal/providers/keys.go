package providers

import (
	"slices"

	"magi/internal/config"
)

// keyVariables names the variables that hold a key to a model: those of the
// config, and those that the agents and the common vendors read.
func keyVariables(cfg config.Config) []string {
	names := []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_OAUTH_TOKEN",
		"OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "CODEX_API_KEY",
		"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
		"OPENCODE_API_KEY", "OPENCODE_PASSWORD", "DASHSCOPE_API_KEY", "OLLAMA_API_KEY",
		"COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN",
		"OPENROUTER_API_KEY", "DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY",
	}
	for _, provider := range cfg.Providers {
		if provider.APIKeyEnv != "" {
			names = append(names, provider.APIKeyEnv)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
