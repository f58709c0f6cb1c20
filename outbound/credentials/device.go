package credentials

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/dotcall/dotcall/outbound"
)

const (
	deviceGrant = "urn:ietf:params:oauth:grant-type:device_code"
	// pollStep is the default pause between polls, and what slow_down adds to it.
	pollStep      = 5 * time.Second
	maxDeviceWait = 30 * time.Minute
)

// A DeviceLogin waits for a person to enter a code on any machine (RFC 8628).
//
// Deprecated: for use inside dotcall only.
type DeviceLogin struct {
	// URL is where the person enters Code.
	URL, Code string
	// TokenURL is as in [Login].
	TokenURL string

	authorizer *authorizer
	client     client
	answer     oauth2.DeviceAuthResponse
	grant      grant
}

// StartDeviceLogin is [Vault.StartLogin] for a machine with no browser.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) StartDeviceLogin(ctx context.Context, a Access, location string) (*DeviceLogin, error) {
	z := &authorizer{vault: v, access: a}
	server, c, err := z.prepareLogin(ctx, location, "")
	if err != nil {
		return nil, err
	}
	l := &DeviceLogin{TokenURL: c.TokenURL, authorizer: z, client: c}
	form := url.Values{"client_id": {c.ID}}
	if len(c.asked()) > 0 {
		form.Set("scope", strings.Join(c.asked(), " "))
	}
	// On a copy, since a server that doesn't check the secret here would teach us a wrong style.
	err = z.asClient(ctx, &c, form, func(config clientConfig) error { return l.request(ctx, config, server.DeviceURL) })
	if err != nil {
		return nil, err
	}
	l.URL, l.Code = cmp.Or(l.answer.VerificationURIComplete, l.answer.VerificationURI), l.answer.UserCode
	if _, err := endpointOrigin(l.URL); err != nil || l.Code == "" || l.answer.DeviceCode == "" {
		return nil, errorf("%.200q answered with no device code, or no page to enter it on. Check that it is the device authorization endpoint", server.DeviceURL)
	}
	return l, nil
}

// request asks for the codes. oauth2's own request has no way to authenticate the client.
func (l *DeviceLogin) request(ctx context.Context, config clientConfig, endpoint string) error {
	form, _ := url.ParseQuery(config.EndpointParams.Encode()) // a copy
	if config.AuthStyle == oauth2.AuthStyleInParams && config.ClientSecret != "" {
		form.Set("client_secret", config.ClientSecret)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if config.AuthStyle == oauth2.AuthStyleInHeader {
		req.SetBasicAuth(url.QueryEscape(config.ClientID), url.QueryEscape(config.ClientSecret))
	}
	resp, err := config.transport.send(req)
	if err != nil {
		return err
	}
	var failure struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	if _ = json.Unmarshal(resp.Body, &failure); resp.Status != http.StatusOK || failure.Code != "" {
		return &oauth2.RetrieveError{Response: &http.Response{StatusCode: resp.Status}, ErrorCode: failure.Code, ErrorDescription: failure.Description}
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(resp.Body, &fields) // the caller checks the fields
	// Some servers write these numbers as strings, for which oauth2 drops the whole answer.
	for _, name := range []string{"expires_in", "interval"} {
		var number json.Number
		if json.Unmarshal(fields[name], &number) == nil && number != "" {
			fields[name] = json.RawMessage(number)
		}
	}
	answer, _ := json.Marshal(fields) // it was read from JSON
	_ = json.Unmarshal(answer, &l.answer)
	return nil
}

// Wait polls until the person has answered or the code has expired. [DeviceLogin.Save] then stores the login.
func (l *DeviceLogin) Wait(ctx context.Context) error {
	z, deadline := l.authorizer, time.Now().Add(maxDeviceWait)
	if expiry := l.answer.Expiry; !expiry.IsZero() && expiry.Before(deadline) {
		deadline = expiry
	}
	pause := pollStep
	if l.answer.Interval > 0 {
		pause = time.Duration(min(l.answer.Interval, 600)) * time.Second
	}
	expired := z.needsLogin("got no login before its code expired")
	for ending := expired; ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(pause, time.Until(deadline))):
		}
		if !time.Now().Before(deadline) {
			return ending
		}
		var err error
		l.grant, err = z.requestToken(ctx, &l.client, url.Values{"grant_type": {deviceGrant}, "device_code": {l.answer.DeviceCode}})
		refused, isRefusal := errors.AsType[*refusal](err)
		switch _, isOutage := errors.AsType[*outbound.NetworkError](err); {
		case isOutage:
			pause, ending = pause+pollStep, err
		case !isRefusal:
			return err
		case refused.code == "authorization_pending":
			ending = expired
		case refused.code == "slow_down":
			pause += pollStep
		case refused.code == "expired_token":
			return expired
		case refused.code == "access_denied":
			return z.needsLogin("was refused a login: " + refused.reason)
		default:
			return err
		}
	}
}

// Save stores what [DeviceLogin.Wait] got.
func (l *DeviceLogin) Save(ctx context.Context) error {
	if l.grant.Access == "" {
		return l.authorizer.needsLogin("has no finished login to save")
	}
	return l.authorizer.saveLogin(context.WithoutCancel(ctx), l.grant)
}

// checkDeviceURL keeps the client's secret, and the code that is worth a token, with the one server.
func checkDeviceURL(deviceURL, tokenURL string) error {
	device, err := endpointOrigin(deviceURL)
	if token, _ := endpointOrigin(tokenURL); err == nil && device != token {
		return errorf("oauth2's `deviceUrl` is on %s, and must be on the same origin as `tokenUrl`", device)
	}
	return err
}
