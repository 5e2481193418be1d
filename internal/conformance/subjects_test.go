package conformance

import (
	"os"
	"path/filepath"

	"magi/agentproto"
	"magi/internal/testkit/agents"
)

// A subject is an agent, with what the suite must know of it that the catalog does not say.
type subject struct {
	agents.Agent
	// otherModel is a second model that it lists.
	otherModel string
	// unlisted is set if it takes that model without listing it.
	unlisted bool
	// efforts is set if both models must offer "low" and "high".
	efforts bool
	// readsFirst is set if it edits only a file that the model has read.
	readsFirst bool
	// outputOnDisk is set if a running command's output is in a file of the agent's, and so in no recording.
	outputOnDisk bool
	// sandboxed is set if it keeps commands in a sandbox.
	sandboxed bool
	// questionMode is the loosest mode in which its model can ask a question.
	questionMode agentproto.Mode
	// projectConfig is a file through which a project could have it run code.
	projectConfig string
	// unknownFrames are such as a later version might send.
	unknownFrames []string
	logOut        func(*trial)
}

var subjects = []subject{
	{
		Agent: agents.Builtin, otherModel: "m2", efforts: true, questionMode: agentproto.ModeAuto,
		unknownFrames: []string{`{"novel":true}`, `{"choices":[{"index":0,"delta":{"novel":[1]},"novel":1}]}`},
		logOut:        func(c *trial) { c.Model.RefuseKeys() },
	},
	{
		Agent: agents.Claude, otherModel: "opus", efforts: true, readsFirst: true, outputOnDisk: true, questionMode: agentproto.ModeAuto,
		projectConfig: ".claude/settings.json",
		unknownFrames: []string{
			`{"type":"novel","message":7}`, `{"type":"system","subtype":"novel","status":{}}`,
			`{"type":"stream_event","event":{"type":"novel"}}`,
		},
		logOut: func(c *trial) { c.Unsetenv("ANTHROPIC_API_KEY") },
	},
	{
		Agent: agents.Codex, otherModel: "gpt-6.3-astra", efforts: true, sandboxed: true, questionMode: agentproto.ModePlan,
		projectConfig: ".codex/config.toml",
		unknownFrames: []string{`{"method":"novel/happened","params":{"item":7}}`, `{"method":"thread/novel"}`},
		logOut: func(c *trial) {
			path := filepath.Join(c.Home, ".codex", "config.toml")
			config, err := os.ReadFile(path)
			c.check(err)
			c.check(os.WriteFile(path, append(config, "requires_openai_auth = true\n"...), 0o600))
		},
	},
	{
		Agent: agents.OpenCode, otherModel: "mock/m2", efforts: true, outputOnDisk: true, questionMode: agentproto.ModeAuto,
		projectConfig: "opencode.json",
		unknownFrames: []string{`{"id":"evt_1","created":1,"type":"session.novel","data":{"id":7}}`, `{"type":"novel"}`},
		logOut:        func(c *trial) { c.check(os.RemoveAll(filepath.Join(c.Home, ".config", "opencode"))) },
	},
	{
		Agent: agents.Gemini, otherModel: "gemini-2.5-pro", questionMode: agentproto.ModeAuto,
		projectConfig: ".gemini/settings.json",
		unknownFrames: unknownACPFrames,
		logOut:        func(c *trial) { c.Unsetenv("GEMINI_API_KEY") },
	},
	{
		Agent: agents.Copilot, otherModel: "m2", unlisted: true, questionMode: agentproto.ModeAuto,
		projectConfig: ".github/copilot/settings.json",
		unknownFrames: unknownACPFrames,
		logOut: func(c *trial) {
			c.Unsetenv("COPILOT_PROVIDER_BASE_URL")
			c.Unsetenv("COPILOT_OFFLINE")
		},
	},
	{
		Agent: agents.Qwen, otherModel: "m2", readsFirst: true, questionMode: agentproto.ModeAuto,
		projectConfig: ".qwen/settings.json",
		unknownFrames: unknownACPFrames,
		logOut:        func(c *trial) { c.Unsetenv("QWEN_TEST_API_KEY") },
	},
}

var unknownACPFrames = []string{
	`{"jsonrpc":"2.0","method":"session/novel","params":{}}`,
	`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"other","update":{"sessionUpdate":"novel"}}}`,
}
