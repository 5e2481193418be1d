package modelapi

import (
	"net/url"
	"slices"
	"strings"
)

// ParseBase reads an endpoint's address as people paste it.
func ParseBase(address string) (*url.URL, bool) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, false
	}
	base.Path = strings.TrimRight(base.Path, "/")
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/chat/completions"), "/responses")
	if base.Path == "" && isAzure(base) { // as its portal shows it
		base.Path = "/openai/v1"
	}
	return base, true
}

// prefersResponses reports whether base is OpenAI's or Azure's own, whose
// current models call tools only through the Responses API.
func prefersResponses(base *url.URL) bool {
	isDeployment := strings.Contains(base.Path, "/deployments/") // has Chat Completions alone
	return hostIn(base, "api.openai.com") || isAzure(base) && !isDeployment
}

func isAzure(base *url.URL) bool {
	return hostIn(base, "openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com", "openai.azure.us")
}

func hostIn(base *url.URL, domains ...string) bool {
	host := "." + strings.ToLower(base.Hostname())
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}
