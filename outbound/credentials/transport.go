package credentials

import (
	"bytes"
	"io"
	"net/http"

	"github.com/dotcall/dotcall/outbound"
)

// oauthClient returns the vault's client, for which origin may also count as named by a person.
func (v *Vault) oauthClient(origin string, named bool) *outbound.Client {
	base := v.opts.Client
	if base == nil {
		base = &outbound.Client{Fetcher: noFetcher{}}
	}
	return &outbound.Client{
		Fetcher: base.Fetcher, Authorizer: maskOnly{v}, UserAgent: base.UserAgent,
		Limits: outbound.Limits{Time: base.Limits.Time, Attempts: base.Limits.Attempts, Response: 1 << 20},
		Named:  func(o string) bool { return named && o == origin || base.Named != nil && base.Named(o) },
	}
}

type noFetcher struct{}

func (noFetcher) Fetch(req *http.Request) (*http.Response, error) {
	return nil, &outbound.BlockedError{Origin: outbound.Origin(req.URL), Reason: "the vault was given no client for OAuth"}
}

// maskOnly keeps secrets out of redirects and errors, and adds none.
type maskOnly struct{ *Vault }

func (maskOnly) Authorize(*http.Request) error { return nil }
func (maskOnly) Renew(*http.Request) bool      { return false }

// A tokenTransport takes the oauth2 package's requests through [outbound.Client.Do], and keeps what that package would lose.
type tokenTransport struct {
	client     *outbound.Client
	publicOnly bool
	// pick finds the token's object in a successful JSON answer.
	pick func(answer []byte) ([]byte, error)

	private bool
	err     error
}

func (t *tokenTransport) httpClient() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (t *tokenTransport) send(req *http.Request) (*outbound.Response, error) {
	defer req.Body.Close()
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	header := req.Header.Clone()
	header.Set("Accept", "application/json")
	resp, err := t.client.Do(req.Context(), outbound.Request{Method: req.Method, URL: req.URL, Header: header, Body: body, PublicOnly: t.publicOnly})
	t.err = err
	if err != nil {
		return nil, err
	}
	t.private = resp.Private
	return resp, nil
}

func (t *tokenTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.send(req)
	if err == nil && resp.Status/100 == 2 {
		resp.Body, err = t.pick(resp.Body)
		t.err = err
	}
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(resp.Body), []byte("{")) {
		resp.Header.Set("Content-Type", "application/json") // oauth2 reads text/plain as a form
	}
	return &http.Response{StatusCode: resp.Status, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(resp.Body)), Request: req}, nil
}
