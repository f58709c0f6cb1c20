package postman

import (
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/draft"
)

// attributes reads the settings of one kind of auth, which are a list in version 2.1 and an object in 2.0.
func attributes(raw rawjson.Value) map[string]string {
	found := map[string]string{}
	for name, value := range raw.Members() {
		found[name] = value.Text()
	}
	if raw.IsArray() {
		for _, e := range entries(raw) {
			found[e.key] = e.value
		}
	}
	return found
}

// addAuth declares where a credential goes, so that a person need only name their own.
func (c *converter) addAuth(auth rawjson.Value, vars *variables) {
	kind := auth.Get("type").Text()
	settings := attributes(auth.Get(kind))
	switch kind {
	case "bearer", "basic":
		c.addAuthorization(kind)
	case "apikey":
		in := "header"
		if settings["in"] == "query" {
			in = "query"
		}
		// People swap the two fields, so the name has to look like one.
		if name := c.fieldName(settings["key"]); name != "" && isWords(name) {
			c.Components.SecuritySchemes[in+"."+name] = draft.Scheme{Type: "apiKey", In: in, Name: name}
		}
	case "oauth2":
		c.addOAuth(settings, vars)
	default:
		if slices.Contains([]string{"asap", "awsv4", "digest", "edgegrid", "hawk", "jwt", "ntlm", "oauth1"}, kind) {
			c.unusable[kind] = true
		}
	}
}

func (c *converter) addAuthorization(value string) {
	if scheme, _, _ := strings.Cut(strings.ToLower(value), " "); scheme == "bearer" || scheme == "basic" {
		c.Components.SecuritySchemes[scheme] = draft.Scheme{Type: "http", Scheme: scheme}
	}
}

var keyName = pattern(`(?i)(api|subscription|access|auth|private)[-_]?(key|token)$`)

// addKeyScheme declares a header or a query parameter that is plainly for an API key.
func (c *converter) addKeyScheme(in, name string) {
	if keyName().MatchString(name) {
		c.Components.SecuritySchemes[in+"."+name] = draft.Scheme{Type: "apiKey", In: in, Name: name}
	}
}

func (c *converter) addOAuth(settings map[string]string, vars *variables) {
	name, flow := "clientCredentials", draft.Flow{TokenURL: c.endpoint(settings["accessTokenUrl"], vars)}
	usable := flow.TokenURL != ""
	if grant := settings["grant_type"]; grant != "client_credentials" {
		name, flow.AuthorizationURL = "authorizationCode", c.endpoint(settings["authUrl"], vars)
		usable = usable && flow.AuthorizationURL != "" && (grant == "" || strings.HasPrefix(grant, "authorization_code"))
	}
	if !usable {
		c.addAuthorization("bearer")
	} else if _, declared := c.Components.SecuritySchemes[name]; !declared {
		c.Components.SecuritySchemes[name] = draft.Scheme{Type: "oauth2", Flows: map[string]draft.Flow{name: flow}}
	}
}

// endpoint returns an OAuth URL without its user and query, or "" if it is incomplete or may hold a key.
func (c *converter) endpoint(text string, vars *variables) string {
	u, err := url.Parse(vars.expand(text, c.keys.isOpen))
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || strings.Contains(u.Path, "{") || c.keys.holds(u.Host+u.Path) {
		return ""
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}
