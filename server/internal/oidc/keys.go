package oidc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"

	"github.com/dotcall/dotcall/outbound"
)

const (
	// fetchGap keeps made-up tokens from becoming a flood of requests to the issuer.
	fetchGap = 5 * time.Second
	// freshFor is how long a key that the issuer withdrew may still be accepted,
	// and usableFor the same while the issuer is down.
	freshFor  = 5 * time.Minute
	usableFor = time.Hour
	fetchTime = 5 * time.Second
)

type keyCache struct {
	issuer    string
	issuerURL *url.URL
	client    *outbound.Client

	latest   atomic.Pointer[keySet]
	fetching singleflight.Group
}

type keySet struct {
	about          metadata
	keys           []jose.JSONWebKey
	fetched, tried time.Time
	err            error // of the last try
}

func (s *keySet) has(signer func(jose.JSONWebKey) bool, maxAge time.Duration) bool {
	return s != nil && time.Since(s.fetched) < maxAge && slices.ContainsFunc(s.keys, signer)
}

// find looks for a token's signer, and asks the issuer again if it may be a new one.
func (k *keyCache) find(ctx context.Context, signer func(jose.JSONWebKey) bool) error {
	set := k.latest.Load()
	if set.has(signer, freshFor) {
		return nil
	}
	refreshed := k.fetching.DoChan("", func() (any, error) { return k.refresh(context.WithoutCancel(ctx)), nil })
	// Once the issuer is known to be down, its users don't wait for each new try.
	if set != nil && set.err != nil && set.has(signer, usableFor) {
		return nil
	}
	select {
	case result := <-refreshed:
		set = result.Val.(*keySet)
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnavailable, context.Cause(ctx))
	}
	switch {
	case set.has(signer, usableFor):
		return nil
	case set.err != nil:
		return fmt.Errorf("%w: %w", ErrUnavailable, set.err)
	}
	return errors.New("the token is not signed by a key of the issuer")
}

func (k *keyCache) refresh(ctx context.Context) *keySet {
	var set keySet
	if last := k.latest.Load(); last != nil {
		if set = *last; time.Since(set.tried) < fetchGap {
			return last
		}
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	about, err := k.discover(ctx)
	var keys []jose.JSONWebKey
	if err == nil {
		keys, err = k.fetch(ctx, about)
	}
	set.tried, set.err = time.Now(), err
	if err == nil {
		set.about, set.keys, set.fetched = about, keys, set.tried
	}
	k.latest.Store(&set)
	return &set
}

func (k *keyCache) fetch(ctx context.Context, about metadata) ([]jose.JSONWebKey, error) {
	location, err := secureURL(about.Keys)
	if err != nil {
		return nil, fmt.Errorf("the issuer's jwks_uri: %w", err)
	}
	var document struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := k.get(ctx, location, &document); err != nil {
		return nil, err
	}
	var keys []jose.JSONWebKey
	for _, raw := range document.Keys { // one by one, so that a key of an unknown type spoils no other
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s lists no public signing key", location)
	}
	return keys, nil
}

type metadata struct {
	Issuer        string   `json:"issuer"`
	Keys          string   `json:"jwks_uri"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	UserInfo      string   `json:"userinfo_endpoint"`
	Scopes        []string `json:"scopes_supported"`
}

// discover reads OpenID's metadata, or else that of RFC 8414.
func (k *keyCache) discover(ctx context.Context) (about metadata, err error) {
	openID, oauth := *k.issuerURL, *k.issuerURL
	path := strings.TrimSuffix(k.issuerURL.Path, "/")
	openID.Path, oauth.Path = path+"/.well-known/openid-configuration", "/.well-known/oauth-authorization-server"+path
	if err := k.get(ctx, &openID, &about); err != nil && k.get(ctx, &oauth, &about) != nil {
		return about, err
	}
	if about.Issuer != k.issuer {
		return about, fmt.Errorf("the issuer calls itself %q, so --oidc-issuer must be exactly that", about.Issuer)
	}
	return about, nil
}

// metadata returns what the issuer says of itself, which is fetched with its keys.
func (k *keyCache) metadata(ctx context.Context) (metadata, error) {
	err := k.find(ctx, func(jose.JSONWebKey) bool { return true })
	if err != nil {
		return metadata{}, err
	}
	return k.latest.Load().about, nil
}

func (k *keyCache) get(ctx context.Context, location *url.URL, into any) error {
	resp, err := k.client.Do(ctx, outbound.Request{Method: http.MethodGet, URL: location, Header: http.Header{"Accept": {"application/json"}}, Safe: true})
	if err != nil {
		return err
	}
	if _, err := secureURL(resp.URL.String()); err != nil {
		return fmt.Errorf("%s redirects: %w", location, err)
	}
	if resp.Status != http.StatusOK || json.Unmarshal(resp.Body, into) != nil {
		return fmt.Errorf("%s answered with status %d and no usable JSON", location, resp.Status)
	}
	return nil
}
