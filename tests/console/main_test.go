// Package console tests the web console of the built binary: in Chromium for
// what a person sees and clicks, and over plain HTTP for sign-in, forms and headers.
package console

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A site is a server, an API for it to call, and an agent that can't ask its user.
type site struct {
	*harness.Served
	t     *testing.T
	home  *harness.Home
	api   *harness.Upstream
	agent *harness.Client
}

func newSite(t *testing.T, flags ...string) *site {
	s := &site{t: t, home: harness.NewHome(t, "USER=owner"), api: harness.NewUpstream(t)}
	s.Served = s.home.Serve(flags...)
	s.agent = s.Connect(harness.ClientOptions{})
	return s
}

func newShop(t *testing.T, flags ...string) *site {
	s := newSite(t, flags...)
	s.home.Run("source", "add", "shop", s.api.ShopURL())
	return s
}

func (s *site) link() string { return strings.TrimSpace(s.home.Run("console")) }

// pause runs a script up to its first question.
func (s *site) pause(code string) (runID, approvalID string) {
	s.t.Helper()
	run := s.agent.Execute(code)
	if run.Status != runs.Paused {
		s.t.Fatalf("got %v, want a paused run", run)
	}
	return run.RunID, run.Approvals[0].ID
}

// A visitor is a browser without script. It follows no redirect by itself.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
	proof  string
}

func (s *site) stranger() *visitor {
	jar, _ := cookiejar.New(nil) // it can't fail
	transport := &http.Transport{}
	s.t.Cleanup(transport.CloseIdleConnections)
	return &visitor{t: s.t, base: s.URL, client: &http.Client{
		Jar: jar, Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s *site) person() *visitor {
	v := s.stranger()
	v.signIn(s.link()).want(http.StatusSeeOther)
	v.proof = v.get("/").find(`name="proof" value="(\w+)"`)
	return v
}

func (v *visitor) signIn(link string, header ...string) reply {
	_, ticket, _ := strings.Cut(link, "ticket=")
	return v.post("/signin", form{"ticket": ticket}, header...)
}

type form map[string]string

type reply struct {
	t      *testing.T
	status int
	header http.Header
	html   string
}

// send takes headers as name, value, name, value.
func (v *visitor) send(method, path string, body io.Reader, header ...string) reply {
	v.t.Helper()
	req, err := http.NewRequestWithContext(v.t.Context(), method, v.base+path, body)
	if err != nil {
		v.t.Fatal(err)
	}
	req.Header.Set("Accept", "text/html")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := v.client.Do(req)
	if err != nil {
		v.t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return reply{v.t, resp.StatusCode, resp.Header, string(text)}
}

func (v *visitor) get(path string, header ...string) reply {
	v.t.Helper()
	return v.send(http.MethodGet, path, nil, header...)
}

func (v *visitor) post(path string, fields form, header ...string) reply {
	v.t.Helper()
	values := url.Values{"proof": {v.proof}}
	for name, value := range fields {
		values.Set(name, value)
	}
	return v.send(http.MethodPost, path, strings.NewReader(values.Encode()), append(header, "Content-Type", "application/x-www-form-urlencoded")...)
}

// submit posts a form that must work, and returns the page that follows.
func (v *visitor) submit(path string, fields form) reply {
	v.t.Helper()
	return v.get(v.post(path, fields).want(http.StatusSeeOther).header.Get("Location"))
}

var tags = regexp.MustCompile(`<[^>]*>`)

func (r reply) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(r.html, " "))), " ")
}

// want checks the status, and that the page's text has the words.
func (r reply) want(status int, words ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %s", r.status, status, r.text())
	}
	harness.WantWords(r.t, r.text(), words...)
	return r
}

func (r reply) lacks(words ...string) reply {
	r.t.Helper()
	for _, word := range words {
		if strings.Contains(r.html, word) {
			r.t.Errorf("%q is in the page: %s", word, r.text())
		}
	}
	return r
}

func (r reply) find(pattern string) string {
	r.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.html)
	if match == nil {
		r.t.Fatalf("no %s in the page: %s", pattern, r.html)
	}
	return html.UnescapeString(match[1])
}
