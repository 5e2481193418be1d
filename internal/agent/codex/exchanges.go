package codex

import (
	"bufio"
	"bytes"
	"os"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

const questionTool = "request_user_input"

// exchange is a call's questions, with the person's answers.
type exchange struct {
	agentproto.ApprovalResolved
	at time.Time
}

// readExchanges returns those in a transcript, by turn, as far as it can be read. Codex lists no item for them.
func readExchanges(transcript string) map[string][]exchange {
	file, err := os.Open(transcript)
	if err != nil {
		return nil
	}
	defer file.Close()
	found, asked, turnID := map[string][]exchange{}, map[string]string{}, ""
	for reader := bufio.NewReader(file); err == nil; {
		var text []byte
		text, err = reader.ReadBytes('\n')
		if len(asked) == 0 && !bytes.Contains(text, []byte(questionTool)) && !bytes.Contains(text, []byte(`"turn_context"`)) {
			continue // decoding every line would take most of the time
		}
		line := agent.Decode[transcriptLine](text)
		switch call := line.Payload; {
		case line.Type == "turn_context":
			turnID = call.TurnID
		case call.Type == "function_call" && call.Name == questionTool:
			asked[call.CallID] = call.Arguments
		case call.Type == "function_call_output" && asked[call.CallID] != "":
			if answered := exchangeOf(asked[call.CallID], call.Output); len(answered.Answers) > 0 {
				found[turnID] = append(found[turnID], exchange{answered, line.Timestamp})
			}
			delete(asked, call.CallID)
		}
	}
	return found
}

func exchangeOf(arguments, output string) agentproto.ApprovalResolved {
	answered := agentproto.ApprovalResolved{Kind: agentproto.AskQuestion, Answer: agentproto.Answer{Decision: agentproto.Allow}}
	given := agent.Decode[answersResult]([]byte(output)).Answers
	for _, q := range agent.Decode[approvalParams]([]byte(arguments)).Questions {
		if chosen := given[q.ID].Answers; len(chosen) > 0 {
			answered.Questions = append(answered.Questions, agentproto.Question{Header: q.Header, Text: q.Question})
			answered.Answers = append(answered.Answers, chosen)
		}
	}
	return answered
}
