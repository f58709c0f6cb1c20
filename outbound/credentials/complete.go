package credentials

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/dotcall/dotcall/outbound"
)

const (
	clientCredentials = "clientCredentials"
	authorizationCode = "authorizationCode"
	maxAuths          = 16
)

// Complete checks auth, and fills in what it leaves out from the schemes that
// a document declares. It changes neither argument.
//
// Deprecated: for use inside dotcall only.
func Complete(auth []Auth, declared []Auth) ([]Auth, error) {
	if len(auth) > maxAuths {
		return nil, fmt.Errorf("auth can have at most %d entries", maxAuths)
	}
	var done Profile
	for i, a := range auth {
		// A scheme that another entry stands for is not this one's.
		others := Profile{Auth: slices.Concat(done.Auth, auth[i+1:])}
		a, err := a.complete(declared, others)
		if err != nil {
			return nil, fmt.Errorf("auth: %w", err)
		}
		if in, name := a.place(); done.Fills(in, name) {
			return nil, fmt.Errorf("auth: two entries fill the %s %s. Keep one", in, name)
		}
		done.Auth = append(done.Auth, a)
	}
	return done.Auth, nil
}

// place says where in a request the credential goes.
func (a Auth) place() (in, name string) {
	if a.Type == "apiKey" {
		return a.In, a.Name
	}
	return "header", "Authorization"
}

func (a Auth) complete(declared []Auth, others Profile) (Auth, error) {
	if !slices.Contains([]string{"bearer", "apiKey", "basic", "oauth2"}, a.Type) {
		return a, fmt.Errorf("the type %.40q is unknown. Use bearer, apiKey, basic or oauth2", a.Type)
	}
	if a.Secret == "" && a.Type != "oauth2" {
		return a, toSet("").On(fmt.Errorf("%s needs `secret`, the name of a secret that a person stored", a.Type))
	}
	if err := checkName(a.Secret); err != nil && a.Secret != "" {
		return a, err
	}
	switch a.Type {
	case "apiKey":
		return a.completeKey(declared, others)
	case "oauth2":
		return a.completeOAuth(declared)
	case "basic":
		if strings.Contains(a.Username, ":") || !httpguts.ValidHeaderFieldValue(a.Username) {
			return a, errors.New("basic's `username` can't have a colon or control character. The password goes in the secret")
		}
	}
	return a, nil
}

func (a Auth) completeKey(declared []Auth, others Profile) (Auth, error) {
	if a.In != "" && a.Name != "" {
		return a, a.checkPlace()
	}
	var fits Profile
	var choices []string
	for _, d := range declared {
		if d.Type == "apiKey" && cmp.Or(a.In, d.In) == d.In && strings.EqualFold(cmp.Or(a.Name, d.Name), d.Name) &&
			!others.Fills(d.In, d.Name) && !fits.Fills(d.In, d.Name) {
			fits.Auth, choices = append(fits.Auth, d), append(choices, fmt.Sprintf("%s %q", d.In, d.Name))
		}
	}
	switch {
	case len(choices) == 1:
		a.In, a.Name = fits.Auth[0].In, fits.Auth[0].Name
	case len(choices) > 1:
		return a, fmt.Errorf("the document declares several API keys (%s). Add `in` and `name` to say which this is", strings.Join(choices, ", "))
	case a.Name == "":
		return a, errors.New("the document doesn't say where this API key goes. Add `name`, and `in` (header, query or cookie)")
	default:
		a.In = "header"
	}
	return a, a.checkPlace()
}

func (a Auth) checkPlace() error {
	switch a.In {
	case "header":
		return checkHeaderName(a.Name)
	case "cookie":
		if !httpguts.ValidHeaderFieldName(a.Name) {
			return errorf("%.40q can't be the name of a cookie. Correct `name`", a.Name)
		}
	case "query":
		if strings.EqualFold(a.Name, "_method") {
			return errorf("the parameter _method would change what a request does. Correct `name`")
		}
	default:
		return errorf("an API key's `in` is header, query or cookie, not %.40q", a.In)
	}
	return nil
}

// completeOAuth leaves scopes alone: a document lists all that there are, not those that are needed.
func (a Auth) completeOAuth(declared []Auth) (Auth, error) {
	if a.Flow == "" && (a.AuthorizationURL != "" || a.DeviceURL != "" || a.Secret == "") {
		a.Flow = authorizationCode
	}
	var fits []Auth
	for _, d := range declared {
		if d.Type == "oauth2" && (d.Flow == clientCredentials || d.Flow == authorizationCode) && cmp.Or(a.Flow, d.Flow) == d.Flow {
			fits = append(fits, d)
		}
	}
	if len(fits) > 0 {
		d := fits[max(0, slices.IndexFunc(fits, func(d Auth) bool { return d.TokenURL == a.TokenURL }))]
		if slices.ContainsFunc(fits, func(other Auth) bool { return other.Flow != d.Flow }) {
			return a, errors.New("the document declares two OAuth flows. Add `flow`: clientCredentials or authorizationCode")
		}
		a.Flow, a.TokenURL, a.AuthorizationURL = d.Flow, cmp.Or(a.TokenURL, d.TokenURL), cmp.Or(a.AuthorizationURL, d.AuthorizationURL)
	}
	if a.Flow == "" {
		a.Flow = authorizationCode
		if a.TokenURL != "" {
			a.Flow = clientCredentials
		}
	}
	return a, a.checkOAuth()
}

func (a Auth) checkOAuth() error {
	switch {
	case a.Flow != clientCredentials && a.Flow != authorizationCode:
		return errorf("oauth2's `flow` is clientCredentials or authorizationCode, not %.40q", a.Flow)
	case a.Flow == clientCredentials && (a.ClientID == "" || a.Secret == ""):
		return errorf("the clientCredentials flow needs `clientId` and `secret`, and `tokenUrl` unless the source is an MCP server. Add what is missing")
	case a.Flow == clientCredentials && a.DeviceURL != "":
		return errorf("`deviceUrl` is for a login, and the clientCredentials flow has none. Leave one out")
	case a.ClientURL != "" && a.ClientID+a.Secret+a.TokenURL != "":
		return errorf("oauth2's `clientUrl` is for a provider that is discovered, and takes the place of `clientId` and `secret`. With `tokenUrl`, give it as `clientId`")
	case a.Flow == authorizationCode && a.DeviceURL != "" && a.TokenURL == "":
		return errorf("oauth2's `deviceUrl` needs `tokenUrl`")
	case a.Flow == authorizationCode && a.DeviceURL == "" && (a.TokenURL == "") != (a.AuthorizationURL == ""):
		return errorf("the authorizationCode flow needs both `authorizationUrl` and `tokenUrl`, or neither to have them discovered")
	case a.ClientID == "" && (a.Secret != "" || a.TokenURL != ""):
		return errorf("oauth2 needs `clientId`, from the app that you registered with the provider")
	}
	for _, endpoint := range []string{a.AuthorizationURL, a.TokenURL} {
		if _, err := endpointOrigin(endpoint); err != nil && endpoint != "" {
			return err
		}
	}
	err := cmp.Or(checkParams(a.Params), checkTokenPath(a.TokenPath))
	if a.DeviceURL != "" {
		err = cmp.Or(err, checkDeviceURL(a.DeviceURL, a.TokenURL))
	}
	if a.ClientURL != "" {
		err = cmp.Or(err, checkClientURL(a.ClientURL))
	}
	return err
}

func endpointOrigin(endpoint string) (string, error) {
	if u, err := url.Parse(endpoint); err != nil || u.User != nil {
		return "", errorf("an OAuth endpoint is a URL with no user or password, like https://auth.example.com/token")
	}
	origin, err := outbound.ParseOrigin(endpoint)
	if err != nil {
		return "", errorf("the OAuth endpoint %v", err)
	}
	return origin, nil
}
