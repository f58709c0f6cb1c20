package graphql_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/outboundtest"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/graphql"
	"github.com/dotcall/dotcall/sources/internal/kindtest"
)

// introspected is a schema whose argument and input field named old are there only if they are asked for.
func introspected(query string) string {
	const text = `"type":{"kind":"SCALAR","name":"String"}`
	old := func(list string) string {
		if !strings.Contains(query, list+"(includeDeprecated: true)") {
			return ""
		}
		return `,{"name":"old","isDeprecated":true,` + text + `}`
	}
	return `{"data":{"__schema":{"queryType":{"name":"Query"},"types":[
		{"kind":"OBJECT","name":"Query","fields":[{"name":"find",` + text + `,"args":[{"name":"by","type":{"kind":"INPUT_OBJECT","name":"By"}}` + old("args") + `]}]},
		{"kind":"INPUT_OBJECT","name":"By","inputFields":[{"name":"id",` + text + `}` + old("inputFields") + `]}]}}}`
}

// introspecting is a server that answers a query for deprecated arguments with a status, if it is given one.
func introspecting(t *testing.T, refusal int) (*outboundtest.Spy, sources.LoadInput) {
	spy := &outboundtest.Spy{}
	spy.Handle("/", func(w http.ResponseWriter, _ *http.Request) {
		query := lastRequest(t, spy).Query
		if refusal != 0 && (strings.Contains(query, "args(") || strings.Contains(query, "defaultValue isDeprecated")) {
			w.WriteHeader(refusal)
			_, _ = io.WriteString(w, `{"errors":[{"message":"Unknown argument \"includeDeprecated\"."}]}`)
			return
		}
		_, _ = io.WriteString(w, introspected(query))
	})
	link := kindtest.Link(spy)
	link.Client.Limits = outbound.Limits{Attempts: 1}
	return spy, sources.LoadInput{Config: sources.Config{Namespace: "g", Location: endpoint}, Link: link}
}

func TestDeprecatedInputsAreIntrospected(t *testing.T) {
	spy, in := introspecting(t, 0)
	source := kindtest.Add(t, graphql.New(), in)
	about, err := source.Describe(source.Tool("query.find"))
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range []*sources.Schema{about.Input, source.Type("By")} {
		if len(object.Properties) != 2 || !object.Properties[1].Schema.Deprecated {
			t.Errorf("old is missing or not deprecated in %+v", object.Properties)
		}
	}
	if n := len(spy.Requests()); n != 1 {
		t.Errorf("it sent %d requests", n)
	}
}

func TestOlderServersAreStillIntrospected(t *testing.T) {
	for status, loads := range map[int]bool{200: true, 400: true, 422: true, 500: true, 401: false, 429: false, 503: false} {
		_, in := introspecting(t, status)
		if _, err := graphql.New().Load(t.Context(), in); (err == nil) != loads {
			t.Errorf("after a %d: %v", status, err)
		}
	}
}
