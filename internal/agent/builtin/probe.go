package builtin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"magi/agentproto"
	"magi/internal/agent/builtin/modelapi"
	"magi/internal/proc"
)

// A silent endpoint must not hold up the catalog, least of all if the config names its models.
const (
	listTimeout           = 6 * time.Second
	configuredListTimeout = 2 * time.Second
)

func (e endpoint) Probe(ctx context.Context, _ *proc.Group, _ string) agentproto.Provider {
	if e.isLocalOllama() && e.spec.Getenv(e.source) == "" && e.spec.Program() == "" {
		return e.spec.Missing(e.title, "install it from https://ollama.com, or set OLLAMA_HOST")
	}
	p := agentproto.Provider{
		Name: e.title, Availability: agentproto.Available, AnyModel: true, Traits: traits, Commands: []agentproto.Command{compactCommand},
	}
	client, missing := e.connect(nil)
	if missing != nil {
		p.Availability, p.Problem, p.Fix = agentproto.Broken, missing.Message, missing.Advice
		if missing.Class == agentproto.FailureAuth {
			p.Availability = agentproto.LoggedOut
		}
		return p
	}
	defer client.Close()

	timeout := listTimeout
	if len(e.spec.Models) > 0 {
		timeout = configuredListTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	listed, err := client.Models(ctx)
	p.Models = e.models(listed)
	if len(p.Models) > 0 {
		p.DefaultModel = p.Models[0].ID
	}
	refusal, _ := errors.AsType[*modelapi.APIError](err)
	keyRefused := refusal != nil && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden)
	nameOne := "magi -m " + e.spec.Name + "/MODEL"
	switch fix := e.connectionFix(err); {
	case fix != "":
		p.Availability, p.Problem, p.Fix = agentproto.Broken, err.Error(), fix
	case keyRefused && len(p.Models) > 0:
		p.Problem = "it would not list its models: " + err.Error()
	case keyRefused && !client.KeyOpensChat(ctx):
		p.Availability, p.Problem, p.Fix = agentproto.LoggedOut, err.Error(), e.keyFix()
	case len(p.Models) > 0:
	case errors.Is(err, context.DeadlineExceeded):
		p.Problem, p.Fix = "it did not list its models within "+timeout.String(), nameOne
	case err != nil:
		p.Problem, p.Fix = "it would not list its models: "+err.Error(), nameOne
	case e.isLocalOllama():
		p.Availability, p.Problem, p.Fix = agentproto.Broken, "it has no model that can call tools", "ollama pull MODEL"
	default:
		p.Problem, p.Fix = "it lists no model that can call tools", nameOne
	}
	return p
}

// models are those of the config, or else the listed ones, with any that is
// known not to call tools put last or left out.
func (e endpoint) models(listed []modelapi.Model) []agentproto.Model {
	var able, unable []string
	for _, m := range listed {
		if m.NoTools {
			unable = append(unable, m.ID)
		} else if !hasOtherJob(m.ID) {
			able = append(able, m.ID)
		}
	}
	if len(e.spec.Models) > 0 {
		able = slices.DeleteFunc(slices.Clone(e.spec.Models), func(id string) bool { return slices.Contains(unable, id) })
		able = append(able, slices.DeleteFunc(unable, func(id string) bool { return !slices.Contains(e.spec.Models, id) })...)
	}
	efforts := e.spec.Efforts
	if len(efforts) == 0 {
		efforts = agentproto.UsualEfforts() // one that a model does not take is left out of its requests
	}
	models := make([]agentproto.Model, len(able))
	for i, id := range able {
		models[i] = agentproto.Model{ID: id, Efforts: efforts}
	}
	return models
}

// hasOtherJob goes by the name, since most lists do not say what a model is for.
func hasOtherJob(id string) bool {
	const jobs = `aqa audio babbage chatgpt computer dall davinci embed embedding guard image imagen live lyria moderation ocr
		realtime rerank reranker research search sora transcribe tts veo whisper`
	words := strings.FieldsFunc(strings.ToLower(id), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.Contains(id, "turbo-instruct") || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(strings.Fields(jobs), word)
	})
}
