package credentials

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/dotcall/dotcall/outbound"
)

// A registration always has its lists, since a server fills a missing one with what the code flow needs.
type registration struct {
	Name            string   `json:"client_name"`
	ApplicationType string   `json:"application_type"`
	RedirectURIs    []string `json:"redirect_uris"`
	GrantTypes      []string `json:"grant_types"`
	ResponseTypes   []string `json:"response_types"`
	AuthMethod      string   `json:"token_endpoint_auth_method"`
	Scope           string   `json:"scope,omitempty"`
}

func newRegistration(server authServer, scopes []string, redirectURL string) registration {
	r := registration{
		Name: "dotcall", ApplicationType: "native", AuthMethod: "none", Scope: strings.Join(scopes, " "),
		RedirectURIs: []string{}, GrantTypes: []string{deviceGrant, "refresh_token"}, ResponseTypes: []string{},
	}
	if len(server.AuthMethods) > 0 && !slices.Contains(server.AuthMethods, r.AuthMethod) {
		if r.AuthMethod = "client_secret_basic"; !slices.Contains(server.AuthMethods, r.AuthMethod) {
			r.AuthMethod = "client_secret_post"
		}
	}
	if u, err := url.Parse(redirectURL); err == nil && redirectURL != "" {
		r.RedirectURIs, r.GrantTypes[0], r.ResponseTypes = []string{redirectURL}, "authorization_code", []string{"code"}
		if addr, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "https" || !addr.IsLoopback() && u.Hostname() != "localhost" {
			r.ApplicationType = "web"
		}
	}
	return r
}

// register makes dotcall a client of the server (RFC 7591).
func (v *Vault) register(ctx context.Context, server authServer, c *client, redirectURL string) error {
	endpoint, err := url.Parse(server.RegistrationURL)
	if err != nil || server.RegistrationURL == "" {
		advice := "Register an app there with the redirect URL " + redirectURL
		if redirectURL == "" {
			advice = "Register an app there for the device flow"
		}
		if advice += ", and add the source again with oauth2's `clientId`"; server.TakesClientURL {
			advice += ". Or publish a client ID metadata document, and give its address as `clientUrl`"
		}
		return errorf("%.200q doesn't register clients by itself. %s", server.Issuer, advice)
	}
	request := newRegistration(server, c.asked(), redirectURL)
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	resp, err := v.oauthClient("", false).Do(ctx, outbound.Request{
		Method: http.MethodPost, URL: endpoint, Body: body, PublicOnly: server.publicOnly,
		Header: http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}},
	})
	if err != nil {
		return err
	}
	var answer struct {
		ID          string `json:"client_id"`
		Secret      string `json:"client_secret"`
		Method      string `json:"token_endpoint_auth_method"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	if err := json.Unmarshal(resp.Body, &answer); err != nil || resp.Status >= http.StatusMultipleChoices || answer.ID == "" {
		if server.isGuess {
			return saysNothing(server.Issuer)
		}
		return errorf("%s refused to register dotcall (status %d, %s). Register an app there, and add the source again with oauth2's `clientId`",
			outbound.Origin(endpoint), resp.Status, v.quote(answer.Error, answer.Description))
	}
	c.ID, c.Secret = answer.ID, answer.Secret
	if cmp.Or(answer.Method, request.AuthMethod) == "client_secret_post" {
		c.Style = oauth2.AuthStyleInParams
	}
	return nil
}

// checkClientURL applies the rules for the address of a client ID metadata document.
func checkClientURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || u.Fragment != "" || strings.Trim(u.Path, "/") == "" {
		return errorf("oauth2's `clientUrl` is an https URL with a path, like https://example.com/dotcall.json")
	}
	return nil
}
