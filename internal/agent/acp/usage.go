package acp

import "magi/agentproto"

type tokenCounts struct {
	Input       int64 `json:"inputTokens"`
	Output      int64 `json:"outputTokens"`
	Thought     int64 `json:"thoughtTokens"`
	CachedRead  int64 `json:"cachedReadTokens"`
	CachedWrite int64 `json:"cachedWriteTokens"`
	Total       int64 `json:"totalTokens"`
}

func (u tokenCounts) minus(v tokenCounts) tokenCounts {
	return tokenCounts{u.Input - v.Input, u.Output - v.Output, u.Thought - v.Thought, u.CachedRead - v.CachedRead, u.CachedWrite - v.CachedWrite, u.Total - v.Total}
}

func (t *translator) spend(u tokenCounts) {
	if t.about.totalsUsage && u.Total >= t.spent.Total {
		u, t.spent = u.minus(t.spent), u
	}
	if u.Input+u.Output <= 0 {
		return
	}
	spent := agentproto.Usage{InputTokens: u.Input, CachedTokens: u.CachedRead, OutputTokens: u.Output}
	// Agents differ in whether the input includes what was cached, and the output what was thought. The total tells.
	rest := u.Total - u.Input - u.Output
	if u.Total == 0 || rest >= u.Thought {
		spent.OutputTokens += u.Thought
	}
	if cached := u.CachedRead + u.CachedWrite; rest >= cached {
		spent.InputTokens += cached
	}
	t.emit(spent)
}

func (t *translator) onUsage(u update) {
	if t.sessionID == "" {
		return
	}
	if t.turn != nil {
		t.turn.responses++
		t.turn.retrying = false
	}
	usage := agentproto.Usage{ContextTokens: u.Used, ContextWindow: u.Size}
	if total := u.Cost.Amount; u.Cost.Currency == "USD" && total != t.memory.CostUSD {
		usage.CostUSD = total - t.memory.CostUSD
		if usage.CostUSD < 0 { // this agent counts from zero in each process
			usage.CostUSD = max(total, 0)
		}
		t.memory.CostUSD = total
		t.memory.save()
	}
	t.emit(usage)
}
