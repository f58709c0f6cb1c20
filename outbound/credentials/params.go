package credentials

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

const (
	maxParams     = 32
	maxParamSize  = 4 << 10
	offlineAccess = "offline_access"
)

// ownParams are what the flows' safety rests on, and what could stand in for those.
var ownParams = strings.Fields(`state redirect_uri code_challenge code_challenge_method code_verifier code device_code refresh_token
	grant_type response_type response_mode request request_uri scope client_id client_secret client_assertion client_assertion_type`)

// plainName is a parameter's name as the most lenient server reads it. Some ignore case, and PHP takes a dot for an underscore.
func plainName(name string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !isAlphanumeric(r) }), ""))
}

func checkParams(params map[string]string) error {
	if len(params) > maxParams {
		return errorf("oauth2 can have at most %d `params`", maxParams)
	}
	odd := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("_.-:", r) }
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch plain := plainName(name); {
		case plain == "" || len(name) > maxNameLength || strings.ContainsFunc(name, odd):
			return errorf("%.40q can't be the name of an OAuth parameter. Use letters, digits and _ . - :", name)
		case plain == "scope":
			return errorf("the OAuth parameter %s is made from `scopes`. Name the scopes there", name)
		case slices.ContainsFunc(ownParams, func(own string) bool { return plainName(own) == plain }):
			return errorf("the OAuth parameter %s would change how the flow works, so it can't be set. Leave it out", name)
		case len(params[name]) > maxParamSize:
			return errorf("the OAuth parameter %s is larger than the limit of %d bytes", name, maxParamSize)
		}
	}
	return nil
}

// addParams adds the resource and the source's own parameters to a request. One with no value is left out.
func (c client) addParams(form url.Values) {
	if c.Resource != "" {
		form.Set("resource", c.Resource)
	}
	for name, value := range c.Params {
		if form.Set(name, value); value == "" {
			form.Del(name)
		}
	}
}

// checkResource keeps an API from getting a token that is meant for another, through the server that it named itself.
func (c client) checkResource() error {
	for name, value := range c.Params {
		if plainName(name) == "resource" && value != c.Resource {
			return errorf("the OAuth parameter %s can be set only along with `tokenUrl`, since the API says that its resource is %.200q", name, c.Resource)
		}
	}
	return nil
}

// mayAddOffline reports whether to ask for offline_access, if the server has it. With no other scope, it would take the place of the default ones.
func (c client) mayAddOffline() bool {
	value, named := c.Params[offlineAccess]
	return len(c.asked()) > 0 && !slices.Contains(c.asked(), offlineAccess) && (!named || value != "")
}

// refreshParams are what an authorization request needs for the login to get a refresh token.
func refreshParams(endpoint *url.URL, scopes []string) url.Values {
	isGoogles := func(scope string) bool { return strings.HasPrefix(scope, "https://www.googleapis.com/auth/") }
	switch {
	case strings.EqualFold(endpoint.Hostname(), "accounts.google.com") || slices.ContainsFunc(scopes, isGoogles):
		// Without the prompt, only a person's first login gets one.
		return url.Values{"access_type": {"offline"}, "prompt": {"consent"}}
	case slices.Contains(scopes, offlineAccess):
		return url.Values{"prompt": {"consent"}} // OpenID Connect Core, section 11
	}
	return url.Values{}
}
