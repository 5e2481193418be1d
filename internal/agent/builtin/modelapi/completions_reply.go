package modelapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"magi/internal/agent/builtin/chat"
)

type chunk struct {
	Choices []struct {
		Delta   fragment        `json:"delta"`
		Message fragment        `json:"message"` // from a server that does not stream
		Finish  string          `json:"finish_reason"`
		Error   json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage *struct {
		Input   int64 `json:"prompt_tokens"`
		Output  int64 `json:"completion_tokens"`
		Details struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
		Cost dollars `json:"cost"`
	} `json:"usage"`
	Error  json.RawMessage `json:"error"`
	Object string          `json:"object"` // "error", from vLLM
}

type fragment struct {
	Content content     `json:"content"`
	Refusal string      `json:"refusal"`
	Calls   []callPiece `json:"tool_calls"`
	reasoningFields
}

type callPiece struct {
	Index *int `json:"index"`
	completionsCall
}

// reasoningDetail is a block of OpenRouter's reasoning_details.
type reasoningDetail struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Index     *int   `json:"index,omitempty"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// content comes as a string or as a list of parts.
type content []contentPart

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]contentPart)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var text strings.Builder
	for _, part := range c {
		text.WriteString(part.Text)
	}
	return text.String()
}

// arguments come as JSON in a string, or from some servers as the object itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		*a = arguments(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(a))
}

// dollars is a cost. Some servers give an object under that name, which is ignored.
type dollars float64

func (d *dollars) UnmarshalJSON(data []byte) error {
	lenient(data, (*float64)(d))
	return nil
}

// completion assembles a reply from its chunks.
type completion struct {
	*replyBuilder
	reason string

	reasoningContent, reasoning, thinking strings.Builder
	thinkingSignature                     string
	details                               []*partialDetail
	pieces                                []*partialCall
}

type partialDetail struct {
	reasoningDetail
	text, summary strings.Builder
}

type partialCall struct {
	callPiece
	arguments strings.Builder
}

func readCompletion(b *replyBuilder, body io.Reader, contentType string) error {
	c := &completion{replyBuilder: b}
	for data, err := range b.frames(body, contentType) {
		if _, cut := errors.AsType[*ConnectionError](err); cut && c.reason != "" {
			break
		}
		if err != nil {
			return err
		}
		if string(data) == "[DONE]" {
			return c.close()
		}
		if err := c.take(data); err != nil {
			return err
		}
		if isWhole(contentType) && c.size == 0 && c.reason == "" {
			return b.refusal(data)
		}
	}
	if c.reason == "" && !isWhole(contentType) { // after a reason, all that can be missing is the usage
		return &ConnectionError{Err: errCutShort}
	}
	return c.close()
}

func (c *completion) take(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) { // as Gemini's errors are
		return c.refusal(data)
	}
	var in chunk
	if err := c.decode(data, &in); err != nil {
		return err
	}
	if present(in.Error) || in.Object == "error" {
		return c.refusal(data)
	}
	if u := in.Usage; u != nil {
		c.usage = chat.Usage{Input: u.Input, Cached: u.Details.Cached, Output: u.Output, CostUSD: float64(u.Cost)}
	}
	if len(in.Choices) == 0 {
		return nil
	}
	choice := in.Choices[0]
	if present(choice.Error) {
		return c.refusal(choice.Error)
	}
	c.addFragment(choice.Delta)
	if c.size == 0 {
		for i := range choice.Message.Calls {
			choice.Message.Calls[i].Index = &i
		}
		c.addFragment(choice.Message)
	}
	c.reason = cmp.Or(choice.Finish, c.reason)
	if len(c.pieces) > maxCalls {
		return errEndless
	}
	return c.checkSize()
}

func (c *completion) addFragment(f fragment) {
	var thinking, detailed strings.Builder
	for _, part := range f.Content {
		thinking.WriteString(part.Thinking.text())
		c.thinkingSignature = cmp.Or(part.Signature, c.thinkingSignature)
	}
	for _, detail := range f.Details {
		detailed.WriteString(detail.Text + detail.Summary)
		c.addDetail(detail)
	}
	c.thinking.WriteString(thinking.String())
	c.reasoningContent.WriteString(f.ReasoningContent)
	c.reasoning.WriteString(f.Reasoning)
	// A server that uses several names sends the same text under each.
	c.add(chat.Delta{Text: f.Content.text() + f.Refusal, Reasoning: cmp.Or(f.ReasoningContent, f.Reasoning, thinking.String(), detailed.String())})

	for _, piece := range f.Calls {
		call := c.callFor(piece)
		call.ID = cmp.Or(call.ID, piece.ID)
		call.Function.Name = cmp.Or(call.Function.Name, piece.Function.Name)
		call.arguments.WriteString(string(piece.Function.Arguments))
		if present(piece.Extra) {
			call.Extra = piece.Extra
		}
		c.size += len(piece.Function.Name) + len(piece.Function.Arguments)
	}
}

// addDetail joins the pieces of a block, because its signature is of the whole text.
func (c *completion) addDetail(piece reasoningDetail) {
	n := len(c.details)
	if n == 0 || piece.Data != "" || piece.Type != c.details[n-1].Type || indexOf(piece.Index) != indexOf(c.details[n-1].Index) ||
		piece.Text != "" && c.details[n-1].Signature != "" {
		c.details = append(c.details, &partialDetail{reasoningDetail: piece})
	}
	block := c.details[len(c.details)-1]
	block.text.WriteString(piece.Text)
	block.summary.WriteString(piece.Summary)
	block.ID, block.Format, block.Signature = cmp.Or(block.ID, piece.ID), cmp.Or(block.Format, piece.Format), cmp.Or(piece.Signature, block.Signature)
	c.size += len(piece.Type) + len(piece.Data)
}

func indexOf(index *int) int {
	if index == nil {
		return 0
	}
	return *index
}

// callFor finds the call that a piece continues, or begins one.
func (c *completion) callFor(piece callPiece) *partialCall {
	for _, call := range slices.Backward(c.pieces) {
		if indexOf(call.Index) != indexOf(piece.Index) {
			continue
		}
		if call.continuedBy(piece) {
			return call
		}
		break
	}
	call := &partialCall{callPiece: callPiece{Index: piece.Index}}
	c.pieces = append(c.pieces, call)
	return call
}

// continuedBy decides for a piece with the call's index. Some servers give every
// call the same index or none, some give no id, and some repeat the name in every piece.
func (call *partialCall) continuedBy(piece callPiece) bool {
	switch {
	case piece.Function.Name == "", call.Function.Name == "":
		return true
	case piece.Function.Name != call.Function.Name, piece.ID != "" && piece.ID != call.ID:
		return false
	default:
		whole := strings.HasPrefix(string(piece.Function.Arguments), "{") && json.Valid([]byte(call.arguments.String()))
		return !whole
	}
}

func (c *completion) close() error {
	echo := completionsEcho{reasoningFields: reasoningFields{ReasoningContent: c.reasoningContent.String()}}
	for _, block := range c.details {
		block.Text, block.Summary = block.text.String(), block.summary.String()
		echo.Details = append(echo.Details, block.reasoningDetail)
	}
	if len(echo.Details) == 0 && len(c.pieces) > 0 { // no server wants it with a plain answer
		echo.Reasoning = c.reasoning.String()
	}
	if c.thinking.Len() > 0 {
		echo.Thinking = &contentPart{Type: "thinking", Thinking: content{{Type: "text", Text: c.thinking.String()}}, Signature: c.thinkingSignature}
	}
	for _, call := range c.pieces {
		c.addCall(chat.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.arguments.String()})
		echo.Extras = append(echo.Extras, call.Extra)
	}
	if !slices.ContainsFunc(echo.Extras, present) {
		echo.Extras = nil
	}
	c.echo = echo
	return c.end(c.reason)
}
