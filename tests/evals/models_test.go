package evals

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Model is one model behind an OpenAI-compatible chat completions endpoint.
type Model struct {
	Provider, Name string
	BaseURL, Key   string
	GatewayToken   string
	// Missing names the variable without which the model can't run.
	Missing string
	dialect
}

func (m Model) String() string {
	if m.Name == "" {
		return m.Provider
	}
	return m.Provider + " (" + m.Name + ")"
}

// A dialect is where endpoints differ in what they accept.
type dialect struct {
	// tokenLimit is the name of the parameter. OpenAI's newer models refuse max_tokens.
	tokenLimit string
	// needsContent is for Workers AI, which refuses a message of tool calls that has no text, if only "".
	needsContent bool
}

type provider struct {
	name, model  string
	baseURL, key string // key is the name of a variable
	// atGateway leads a model's name at a gateway's unified endpoint.
	atGateway string
	dialect
}

const accountVariable = "CLOUDFLARE_ACCOUNT_ID"

var providers = []provider{
	{
		name: "openai", model: "gpt-5.4-mini", baseURL: "https://api.openai.com/v1", key: "OPENAI_API_KEY",
		atGateway: "openai/", dialect: dialect{tokenLimit: "max_completion_tokens"},
	},
	{
		name: "anthropic", model: "claude-sonnet-4-6", baseURL: "https://api.anthropic.com/v1", key: "ANTHROPIC_API_KEY",
		atGateway: "anthropic/", dialect: dialect{tokenLimit: "max_tokens"},
	},
	{
		name: "gemini", model: "gemini-3.8-flash", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai", key: "GEMINI_API_KEY",
		atGateway: "google-ai-studio/", dialect: dialect{tokenLimit: "max_tokens"},
	},
	{
		name: "cloudflare", model: "@cf/openai/gpt-oss-120b", baseURL: "https://api.cloudflare.com/client/v4/accounts/" + accountVariable + "/ai/v1",
		key: "CLOUDFLARE_API_TOKEN", atGateway: "workers-ai/", dialect: dialect{tokenLimit: "max_tokens", needsContent: true},
	},
	{name: "local", key: "DOTCALL_EVAL_LOCAL_KEY", dialect: dialect{tokenLimit: "max_tokens", needsContent: true}},
}

// configure reads the value of -models.
func configure(list string, getenv func(string) string) ([]Model, error) {
	var names []string
	for _, p := range providers {
		names = append(names, p.name)
	}
	if list == "all" {
		list = strings.Join(names, ",")
	}
	var models []Model
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("-models has %q: use all, or some of %s", name, strings.Join(names, ","))
		}
		models = append(models, providers[i].configure(getenv))
	}
	return models, nil
}

func (p provider) configure(getenv func(string) string) Model {
	own := "DOTCALL_EVAL_" + strings.ToUpper(p.name)
	m := Model{Provider: p.name, Name: cmp.Or(getenv(own+"_MODEL"), p.model), BaseURL: getenv(own + "_URL"), Key: getenv(p.key), dialect: p.dialect}
	gateway, account := getenv("DOTCALL_EVAL_GATEWAY_URL"), getenv(accountVariable)
	hosted := p.baseURL != ""
	switch {
	case hosted && m.Key == "":
		m.Missing = p.key
	case !hosted && m.BaseURL == "":
		m.Missing = own + "_URL"
	case m.Name == "":
		m.Missing = own + "_MODEL"
	case m.BaseURL != "":
	case gateway != "":
		m.BaseURL, m.Name, m.GatewayToken = gateway, p.atGateway+m.Name, getenv("DOTCALL_EVAL_GATEWAY_TOKEN")
	case account == "" && strings.Contains(p.baseURL, accountVariable):
		m.Missing = accountVariable
	default:
		m.BaseURL = strings.Replace(p.baseURL, accountVariable, account, 1)
	}
	return m
}
