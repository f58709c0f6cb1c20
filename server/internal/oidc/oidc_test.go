package oidc_test

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/google/go-cmp/cmp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/outboundtest"
	"github.com/dotcall/dotcall/server/internal/oidc"
	"github.com/dotcall/dotcall/toolsproxy"
)

const issuer = "https://login.example/tenant/"

type claims = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey(id string) jose.JSONWebKey {
	return jose.JSONWebKey{KeyID: id, Algorithm: "ES256", Key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
}

// sign makes a good token, but for the changes. A nil one drops its claim.
func sign(key jose.JSONWebKey, changes claims) string {
	c := claims{"iss": issuer, "aud": "dotcall", "sub": "alice", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(c, changes)
	maps.DeleteFunc(c, func(_ string, value any) bool { return value == nil })
	return must(jwt.Signed(must(jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil))).Claims(c).Serialize())
}

func publish(spy *outboundtest.Spy, keys ...jose.JSONWebKey) {
	list := []any{json.RawMessage(`{"kty":"a type of the future"}`)}
	for _, key := range keys {
		list = append(list, key.Public())
	}
	spy.JSON("GET keys.example/jwks", http.StatusOK, map[string]any{"keys": list})
}

func start(grant []string, keys ...jose.JSONWebKey) (*oidc.Verifier, *outboundtest.Spy) {
	spy := &outboundtest.Spy{}
	spy.JSON("GET /tenant/.well-known/openid-configuration", http.StatusOK, claims{"issuer": issuer, "jwks_uri": "https://keys.example/jwks"})
	publish(spy, keys...)
	return must(oidc.New(oidc.Options{Issuer: issuer, Audience: "dotcall", Grant: grant, Client: &outbound.Client{Fetcher: spy, Limits: outbound.Limits{Attempts: 1}}})), spy
}

// verdict is "accepted", "unavailable" or why a token was refused.
func verdict(t *testing.T, v *oidc.Verifier, token, want string) {
	t.Helper()
	got := "accepted"
	if _, err := v.Caller(t.Context(), token); errors.Is(err, oidc.ErrUnavailable) {
		got = "unavailable: " + err.Error()
	} else if err != nil {
		got = err.Error()
	}
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTokens(t *testing.T) {
	key, forEncryption := newKey("1"), newKey("2")
	forEncryption.Use = "enc"
	byRSA := jose.JSONWebKey{KeyID: "3", Algorithm: "RS256", Key: must(rsa.GenerateKey(rand.Reader, 2048))}
	unnamed := jose.JSONWebKey{Algorithm: "EdDSA", Key: ed25519.NewKeyFromSeed(make([]byte, 32))}
	v, _ := start(nil, key, forEncryption, byRSA, unnamed)
	good, other := strings.Split(sign(key, nil), "."), strings.Split(sign(key, claims{"sub": "root"}), ".")
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }
	for name, tc := range map[string]struct{ token, want string }{
		"ES256":                  {sign(key, nil), "accepted"},
		"RS256":                  {sign(byRSA, nil), "accepted"},
		"a key with no id":       {sign(unnamed, nil), "accepted"},
		"one of many audiences":  {sign(key, claims{"aud": []string{"mail", "dotcall"}}), "accepted"},
		"a clock a little ahead": {sign(key, claims{"nbf": in(10 * time.Second), "iat": in(10 * time.Second)}), "accepted"},
		"another audience":       {sign(key, claims{"aud": "mail"}), "audience"},
		"no audience":            {sign(key, claims{"aud": nil}), "audience"},
		"another tenant":         {sign(key, claims{"iss": "https://login.example/other/"}), "issuer is not"},
		"expired":                {sign(key, claims{"exp": in(-time.Minute)}), "expired"},
		"no expiry":              {sign(key, claims{"exp": nil}), "no expiry"},
		"not yet":                {sign(key, claims{"nbf": in(time.Hour)}), "not valid yet"},
		"no subject":             {sign(key, claims{"sub": nil}), "subject"},
		"a NUL in the subject":   {sign(key, claims{"sub": "al\x00ice"}), "subject"},
		"a stranger's key":       {sign(newKey("1"), nil), "not signed by"},
		"a key for encryption":   {sign(forEncryption, nil), "not signed by"},
		"another algorithm":      {sign(jose.JSONWebKey{KeyID: "3", Algorithm: "PS256", Key: byRSA.Key}, nil), "not signed by"},
		"changed claims":         {good[0] + "." + other[1] + "." + good[2], "not signed by"},
		"a shared secret":        {sign(jose.JSONWebKey{KeyID: "1", Algorithm: "HS256", Key: make([]byte, 32)}, nil), "public-key"},
		"unsigned":               {base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + good[1] + ".", "public-key"},
	} {
		t.Run(name, func(t *testing.T) { verdict(t, v, tc.token, tc.want) })
	}
}

func TestScopes(t *testing.T) {
	key := newKey("1")
	for _, tc := range []struct {
		grant  []string
		claims claims
		want   toolsproxy.Scope
	}{
		{nil, nil, toolsproxy.Scope{ReadOnly: true}},
		{nil, claims{"scope": "write dotcall:writer", "roles": claims{"dotcall:write": true}}, toolsproxy.Scope{ReadOnly: true}},
		{nil, claims{"scope": "openid dotcall:write"}, toolsproxy.Scope{}},
		{nil, claims{"scp": []string{"dotcall:write"}, "roles": []string{"dotcall:rules"}}, toolsproxy.Scope{SaveRules: true}},
		{[]string{"dotcall:write"}, claims{"permissions": []string{"dotcall:sources"}}, toolsproxy.Scope{AddSources: true}},
	} {
		v, _ := start(tc.grant, key)
		if diff := cmp.Diff(toolsproxy.Caller{Name: "oidc:alice@login.example", Person: "oidc:alice@login.example", Scope: tc.want}, must(v.Caller(t.Context(), sign(key, tc.claims)))); diff != "" {
			t.Errorf("%v and %v:\n%s", tc.grant, tc.claims, diff)
		}
	}
}

func TestKeysRotate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, next := newKey("old"), newKey("next")
		v, spy := start(nil, old)
		for range 50 {
			verdict(t, v, sign(next, nil), "not signed by")
		}
		if sent := len(spy.Requests()); sent != 2 {
			t.Errorf("unknown keys caused %d requests", sent)
		}
		publish(spy, old, next)
		time.Sleep(5 * time.Second)
		verdict(t, v, sign(next, nil), "accepted")
		publish(spy, next)
		time.Sleep(5 * time.Minute)
		verdict(t, v, sign(old, nil), "not signed by")
	})
}

func TestAnOutageIsRiddenOutForAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := newKey("1")
		v, spy := start(nil, key)
		verdict(t, v, sign(key, nil), "accepted")
		spy.Handle("GET keys.example/jwks", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		time.Sleep(30 * time.Minute)
		verdict(t, v, sign(key, nil), "accepted")
		time.Sleep(time.Minute)
		before := time.Now()
		if verdict(t, v, sign(key, nil), "accepted"); time.Since(before) > 0 {
			t.Error("a second caller waited for an issuer that is known to be down")
		}
		time.Sleep(30 * time.Minute)
		verdict(t, v, sign(key, nil), "unavailable")
		publish(spy, key)
		time.Sleep(5 * time.Second)
		verdict(t, v, sign(key, nil), "accepted")
	})
}

func TestDiscovery(t *testing.T) {
	key := newKey("1")
	for want, metadata := range map[string]claims{
		"accepted":             {"issuer": issuer, "jwks_uri": "https://keys.example/jwks"},
		"must be exactly that": {"issuer": "https://login.example/tenant", "jwks_uri": "https://keys.example/jwks"},
		"not an https URL":     {"issuer": issuer, "jwks_uri": "http://keys.example/jwks"},
		"no public signing":    {"issuer": issuer, "jwks_uri": "https://keys.example/empty"},
	} {
		v, spy := start(nil, key)
		spy.JSON("GET /tenant/.well-known/openid-configuration", http.StatusNotFound, nil)
		spy.JSON("GET /.well-known/oauth-authorization-server/tenant", http.StatusOK, metadata)
		verdict(t, v, sign(key, nil), want)
	}
}
