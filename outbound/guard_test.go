package outbound_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/dotcall/dotcall/outbound"
)

func useProxy(n *internet) {
	n.opts.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse("http://10.9.9.9:3128") }
}

func TestGuardJudgesEverySpellingOfAnAddress(t *testing.T) {
	hosts := map[string][]string{
		"public": {"api.test", "203.0.113.7", "[2001:db8::1]", "[::ffff:203.0.113.7]", "[64:ff9b::cb00:7107]", "172.32.0.1", "100.128.0.1"},
		"private": {
			"intranet.test", "127.0.0.1", "127.9.9.9", "0.0.0.0", "0.1.2.3", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "198.18.0.1",
			"[::1]", "[::]", "[0:0:0:0:0:0:0:1]", "[fd12::1]", "[fec0::1]", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "[::10.0.0.1]",
			"[64:ff9b::a00:1]", "[2002:a00:1::]", "[2001::1]", "１２７.０.０.１", "127。0。0。1",
		},
		"never": {
			"cloud.test", "169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "[fd00:ec2::254]", "[fe80::1]", "[fe80::1%25eth0]",
			"[::ffff:169.254.169.254]", "[64:ff9b::a9fe:a9fe]", "[2002:a9fe:a9fe::]", "metadata.google.internal", "METADATA.google.internal.",
			"224.0.0.1", "255.255.255.255", "[ff02::1]", "2130706433", "0x7f000001", "0x7f.1", "0177.0.0.1", "127.1", "0251.0376.0251.0376",
		},
	}
	for reach, list := range hosts {
		for _, host := range list {
			for _, road := range []struct{ named, proxy bool }{{}, {named: true}, {proxy: true}, {named: true, proxy: true}} {
				t.Run(fmt.Sprintf("%s %s %+v", reach, host, road), func(t *testing.T) {
					n := newInternet(t, redirectTo)
					if road.proxy {
						useProxy(n)
					}
					resp, err := get(t, n.client(t, road.named), "http://"+host+"/")
					if reach == "public" || reach == "private" && road.named {
						if err != nil || resp.Private != (reach == "private") {
							t.Fatalf("got %+v, %v", resp, err)
						}
					} else if !isBlocked(err) || len(n.dials()) > 0 {
						t.Fatalf("got %v after dialling %v, want a refusal before any dial", err, n.dials())
					}
				})
			}
		}
	}
}

func TestGuardDialsOnlyWhatItChecked(t *testing.T) {
	n := newInternet(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") })
	n.answers["shifty.test"] = []string{"203.0.113.5", "10.0.0.5", "169.254.169.254 " + deadAddress + " 10.0.0.5 203.0.113.6"}
	c := n.client(t, false)
	for i, wantBlocked := range []bool{false, true, false} {
		if _, err := get(t, c, "http://shifty.test/"); isBlocked(err) != wantBlocked || err != nil && !wantBlocked {
			t.Errorf("request %d: %v", i, err)
		}
	}
	if want := []string{"203.0.113.5:80", deadAddress + ":80", "203.0.113.6:80"}; !slices.Equal(n.dials(), want) {
		t.Errorf("dialled %v, want %v", n.dials(), want)
	}
}

func TestGuardChecksEveryRedirect(t *testing.T) {
	for start, wantBlocked := range map[string]bool{
		"http://api.test/?to=http://other.test/":                             false,
		"http://intranet.test/?to=http://wiki.test/":                         false,
		"http://intranet.test/?to=http://api.test/":                          false,
		"http://api.test/?to=http://intranet.test/":                          true,
		"http://api.test/?to=http://[::1]/":                                  true,
		"http://intranet.test/?to=http://cloud.test/":                        true,
		"http://intranet.test/?to=http://api.test/?to=http://intranet.test/": true,
		"http://api.test/?to=file:///notes.txt":                              true,
	} {
		for _, proxy := range []bool{false, true} {
			n := newInternet(t, redirectTo)
			if proxy {
				useProxy(n)
			}
			if _, err := get(t, n.client(t, true), start); isBlocked(err) != wantBlocked || err != nil && !wantBlocked {
				t.Errorf("%s, proxy %v: %v", start, proxy, err)
			}
		}
	}
}

func TestPooledConnectionIsNotLentWithoutPermission(t *testing.T) {
	n := newInternet(t, redirectTo)
	named := n.client(t, true)
	for range 3 {
		if resp, err := get(t, named, "http://intranet.test/"); err != nil || !resp.Private {
			t.Fatal(resp, err)
		}
	}
	if _, err := get(t, &outbound.Client{Fetcher: named.Fetcher}, "http://intranet.test/"); !isBlocked(err) {
		t.Errorf("a client that names nothing: %v", err)
	}
	ref := request(http.MethodGet, "http://intranet.test/", "")
	ref.PublicOnly = true
	if _, err := named.Do(t.Context(), ref); !isBlocked(err) {
		t.Errorf("a URL from a public document: %v", err)
	}
	if resp, err := named.Fetcher.Fetch(&http.Request{Method: http.MethodGet, URL: ref.URL, Header: http.Header{}}); !isBlocked(err) {
		t.Errorf("a request from no client: %v", err)
		resp.Body.Close()
	}
	if len(n.dials()) != 1 {
		t.Errorf("dialled %v, want one connection for all", n.dials())
	}
}

func TestProxy(t *testing.T) {
	for _, test := range []struct {
		name, url      string
		named, blocked bool
	}{
		{"public", "http://api.test/", false, false},
		{"one private address among public ones", "http://mixed.test/", false, true},
		{"a name that only the proxy knows", "http://outside.test/", false, true},
		{"the same, named", "http://outside.test/", true, false},
		{"which redirects to itself", "http://outside.test/?to=/moved", true, false},
		{"or to a private address", "http://outside.test/?to=http://intranet.test/", true, true},
		{"a mixed name that redirects to a private address", "http://mixed.test/?to=http://intranet.test/", true, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			n := newInternet(t, redirectTo)
			n.answers["mixed.test"] = []string{"203.0.113.1 10.0.0.1"}
			useProxy(n)
			if _, err := get(t, n.client(t, test.named), test.url); isBlocked(err) != test.blocked || err != nil && !test.blocked {
				t.Error(err)
			}
			if slices.ContainsFunc(n.dials(), func(address string) bool { return address != "10.9.9.9:3128" }) {
				t.Errorf("dialled %v, want only the proxy", n.dials())
			}
		})
	}
}

func TestProxyThatChangesItsMindOpensNoUncheckedRoad(t *testing.T) {
	n, asked := newInternet(t, redirectTo), 0
	n.opts.Proxy = func(*http.Request) (*url.URL, error) {
		if asked++; asked > 1 {
			return nil, nil
		}
		return url.Parse("http://10.9.9.9:3128")
	}
	if _, err := get(t, n.client(t, false), "http://api.test/"); err != nil || !slices.Equal(n.dials(), []string{"10.9.9.9:3128"}) {
		t.Errorf("dialled %v: %v", n.dials(), err)
	}
}

func TestOriginHasOneSpelling(t *testing.T) {
	for raw, want := range map[string]string{
		"HTTPS://API.Example.com:443/v1?x#y": "https://api.example.com",
		" http://u:p@example.com.:080\n":     "http://example.com",
		"http://example.com:443":             "http://example.com:443",
		"http://example.com:0":               "http://example.com:0",
		"https://bücher.example":             "https://xn--bcher-kva.example",
		"http://[0:0::1]":                    "http://[::1]",
		"http://[::ffff:a00:1]:81":           "http://10.0.0.1:81",
		"example.com":                        "",
		"ftp://example.com":                  "",
		"http://:80":                         "",
	} {
		if got, err := outbound.ParseOrigin(raw); got != want || (err != nil) != (want == "") {
			t.Errorf("ParseOrigin(%q) = %q, %v; want %q", raw, got, err, want)
		}
	}
}
