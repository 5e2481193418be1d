package builtin

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/agent/builtin/modelapi"
	"magi/internal/failure"
)

// errImagesRefused marks the failure of a model that cannot see.
var errImagesRefused = errors.New("the model refused an image")

// remote is an endpoint's model, with its errors put into magi's classes.
type remote struct {
	*modelapi.Client
	endpoint endpoint
}

func (r remote) Complete(ctx context.Context, request chat.Request, onDelta func(chat.Delta)) (chat.Reply, error) {
	name := r.endpoint.spec.Name
	if request.Model == "" {
		return chat.Reply{}, fail(agentproto.FailureOther, "no model is chosen for "+name,
			"Name one with -m "+name+"/MODEL. `magi doctor` says why none was found.")
	}
	reply, err := r.Client.Complete(ctx, request, onDelta)
	if _, ok := errors.AsType[*modelapi.ConnectionError](err); ok {
		return reply, r.explainConnection(err)
	}
	if refusal, ok := errors.AsType[*modelapi.APIError](err); ok {
		return reply, r.explain(refusal, request)
	}
	if reply.Finish == chat.Length && filledContext(reply.Usage, r.Window(ctx, request.Model)) {
		return reply, fail(agentproto.FailureContext, "the context filled up before the model finished", "")
	}
	return reply, err
}

// filledContext reports whether a reply was cut for want of room that a shorter prompt would give.
func filledContext(u chat.Usage, window int64) bool {
	const nearlyPercent = 98
	return window > 0 && u.Input > window/2 && u.Input+u.Output >= window*nearlyPercent/100
}

func (r remote) explainConnection(err error) error {
	fix := r.endpoint.connectionFix(err)
	switch {
	case fix == "":
		return fail(agentproto.FailureConnection, err.Error(), "Check the network, the server and "+r.endpoint.source+".")
	case modelapi.Unreachable(err):
		return fail(agentproto.FailureConnection, err.Error(), fix)
	default: // waiting mends no certificate
		return fail(agentproto.FailureOther, err.Error(), fix)
	}
}

// connectionFix says what to do if err shows that no request can reach the server.
func (e endpoint) connectionFix(err error) string {
	failed, _ := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case badCertificate:
		return "check " + e.source + ", or set SSL_CERT_FILE to the certificate that signed the server's"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "write http:// in place of https:// in " + e.source
	case !modelapi.Unreachable(err):
		return ""
	case failed.Op == "proxyconnect":
		return "start the proxy, or check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
	case e.isLocalOllama():
		return "ollama serve"
	default:
		return "start the server, or check " + e.source
	}
}

func (r remote) explain(refusal *modelapi.APIError, request chat.Request) error {
	f := agent.Classify(refusal.Body, refusal.Status)
	f.Message = refusal.Error()
	hasImages := slices.ContainsFunc(request.Messages, func(m chat.Message) bool { return len(m.Images) > 0 })
	switch {
	case f.Class == agentproto.FailureAuth:
		f.Advice = r.endpoint.keyFix()
	case f.Class != agentproto.FailureOther:
	case hasImages && refusal.Mentions("image", "vision", "multimodal", "multi-modal"):
		f.Advice = "The images are now left out of the conversation. To show them, pick a model that can see and attach them again."
		return errors.Join(&agent.FailureError{Failure: *f}, errImagesRefused)
	case refusal.Mentions("not support tool", "support tool use", "--jinja", "--enable-auto-tool-choice"):
		f.Advice = "magi needs a model and a server that can call tools. `magi models` lists the models."
	case refusal.Passing():
		f.Class = agentproto.FailureOverloaded
	case refusal.Status == http.StatusNotFound && strings.Contains(refusal.Body, request.Model):
		f.Advice = "Check the model's name with `magi models`."
	case refusal.Status == http.StatusNotFound:
		f.Advice = "Check the model's name with `magi models`, and " + r.endpoint.source + ": an API's address usually ends in /v1."
	}
	if f.Class == agentproto.FailureUsageLimit || f.Class == agentproto.FailureOverloaded {
		if at := failure.ResetFromHeaders(refusal.Header, time.Now()); !at.IsZero() {
			f.ResetAt = at
		}
	}
	return &agent.FailureError{Failure: *f}
}

func fail(class agentproto.FailureClass, message, advice string) error {
	return &agent.FailureError{Failure: agentproto.Failure{Class: class, Message: message, Advice: advice}}
}
