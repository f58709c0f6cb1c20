package credentials

import "strings"

// An Auth is one way of proving who calls. It names a secret and never holds one.
type Auth struct {
	Type   string `json:"type"`             // "bearer", "apiKey", "basic" or "oauth2"
	Secret string `json:"secret,omitempty"` // for oauth2, the client secret

	In       string `json:"in,omitempty"`   // apiKey: "header", "query" or "cookie"
	Name     string `json:"name,omitempty"` // apiKey
	Username string `json:"username,omitempty"`

	Flow             string   `json:"flow,omitempty"` // oauth2: "clientCredentials" or "authorizationCode"
	ClientID         string   `json:"clientId,omitempty"`
	AuthorizationURL string   `json:"authorizationUrl,omitempty"`
	TokenURL         string   `json:"tokenUrl,omitempty"`
	Scopes           []string `json:"scopes,omitempty"`

	// DeviceURL is the endpoint of the device flow, if the provider doesn't publish it.
	DeviceURL string `json:"deviceUrl,omitempty"`
	// ClientURL is a client ID metadata document, for a server that takes one in place of a registration.
	ClientURL string `json:"clientUrl,omitempty"`
	// TokenPath says which token to take from an answer that has several, like "authed_user.access_token".
	TokenPath string `json:"tokenPath,omitempty"`
	// Params go with authorization and token requests. An empty one leaves out what dotcall would add under its name.
	Params map[string]string `json:"params,omitempty"`
}

// A Profile is all that one source sends to prove who calls.
type Profile struct {
	Auth    []Auth   `json:"auth,omitempty"`
	Headers *Headers `json:"headers,omitempty"`
}

// Headers are a source's fixed headers, sealed and bound to origins.
type Headers struct {
	Names   []string `json:"names"`
	Sealed  []byte   `json:"sealed"`
	Origins []string `json:"origins"`
}

// Fills reports whether the profile supplies a parameter, so that a caller
// neither needs to nor may. in is "header", "query" or "cookie".
func (p Profile) Fills(in, name string) bool {
	same := func(other string) bool { return other == name || in == "header" && strings.EqualFold(other, name) }
	for _, auth := range p.Auth {
		if auth.Type == "apiKey" && auth.In == in && same(auth.Name) ||
			auth.Type != "apiKey" && in == "header" && same("Authorization") {
			return true
		}
	}
	if p.Headers != nil && in == "header" {
		for _, other := range p.Headers.Names {
			if same(other) {
				return true
			}
		}
	}
	return false
}
