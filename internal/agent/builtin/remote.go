package builtin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/failure"
)

// errImagesRefused marks the failure of a model that cannot see.
var errImagesRefused = errors.New("the model refused an image")

// remote is an endpoint's model, with its errors put into magi's classes.
type remote struct {
	*chat.Client
	endpoint endpoint
}

func (r remote) Complete(ctx context.Context, request chat.Request, onDelta func(chat.Delta)) (chat.Reply, error) {
	name := r.endpoint.spec.Name
	if request.Model == "" {
		return chat.Reply{}, fail(agentproto.FailureOther, "no model is chosen for "+name, "Name one with -m "+name+"/MODEL.")
	}
	reply, err := r.Client.Complete(ctx, request, onDelta)
	if _, ok := errors.AsType[*chat.ConnectionError](err); ok {
		return reply, fail(agentproto.FailureConnection, err.Error(), "Check the network, the server and "+r.endpoint.source+".")
	}
	if refusal, ok := errors.AsType[*chat.APIError](err); ok {
		return reply, r.explain(refusal, request)
	}
	return reply, err
}

func (r remote) explain(refusal *chat.APIError, request chat.Request) error {
	f := agent.Classify(refusal.Body, refusal.Status)
	f.Message = refusal.Error()
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(refusal.Body), word) })
	}
	hasImages := slices.ContainsFunc(request.Messages, func(m chat.Message) bool { return len(m.Images) > 0 })
	switch {
	case f.Class == agentproto.FailureUsageLimit, f.Class == agentproto.FailureOverloaded:
		if at := failure.ResetFromHeaders(refusal.Header, time.Now()); !at.IsZero() {
			f.ResetAt = at
		}
	case f.Class == agentproto.FailureAuth:
		f.Advice = r.endpoint.keyFix()
	case f.Class != agentproto.FailureOther:
	case hasImages && mentions("image", "vision", "multimodal", "multi-modal"):
		f.Advice = "The images are now left out of the conversation. To show them, pick a model that can see and attach them again."
		return errors.Join(&agent.FailureError{Failure: *f}, errImagesRefused)
	case request.Effort != "" && mentions("reasoning", "thinking"):
		f.Advice = "This model may take no effort: set the effort to default."
	case refusal.Status == http.StatusNotFound:
		f.Advice = "Check the model's name with `magi models`, and " + r.endpoint.source + ": an API's address usually ends in /v1."
	}
	return &agent.FailureError{Failure: *f}
}

func fail(class agentproto.FailureClass, message, advice string) error {
	return &agent.FailureError{Failure: agentproto.Failure{Class: class, Message: message, Advice: advice}}
}
