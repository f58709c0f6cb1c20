package consent

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/outbound/outboundtest"
)

// readings lists what a lenient API could take a request to give for a name: from
// the query, the headers or the body, in any case, as a list or not, and split at commas.
func readings(r outboundtest.Request, name string) (values []string) {
	fold := func(key string) string {
		key, _, _ = strings.Cut(key, "[")
		return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(key))
	}
	var add func(value any)
	add = func(value any) {
		if list, isList := value.([]any); isList {
			for _, item := range list {
				add(item)
			}
			return
		}
		for part := range strings.SplitSeq(fmt.Sprint(value), ",") {
			values = append(values, strings.ToLower(strings.TrimSpace(part)))
		}
	}
	for _, place := range []map[string][]string{r.URL.Query(), r.Header} {
		for key, texts := range place {
			if fold(key) == fold(name) {
				add(strings.Join(texts, ","))
			}
		}
	}
	var body map[string]any
	_ = json.Unmarshal(r.Body, &body) // there may be none
	for key, value := range body {
		if fold(key) == fold(name) {
			add(value)
		}
	}
	if name == "repo" {
		add(strings.Split(path.Clean(r.URL.Path), "/")[1])
	}
	return values
}

// TestNoCallIsSentAgainstADeny spells one value in many ways and places, and judges what was sent by itself.
func TestNoCallIsSentAgainstADeny(t *testing.T) {
	t.Parallel()
	isNumber := func(test func(float64) bool) func(string) bool {
		return func(text string) bool {
			n, err := strconv.ParseFloat(text, 64)
			return err == nil && test(n)
		}
	}
	is := func(want string) func(string) bool { return func(text string) bool { return text == want } }
	for _, tc := range []struct {
		tool, when, name string
		forbidden        func(string) bool
		values           string
	}{
		{"list", `args.repo == "infra"`, "repo", is("infra"), `"web"|"infra"|"Infra"|" infra"|["infra"]|"web,infra"|null`},
		{"list", `path.startsWith("/infra/")`, "repo", is("infra"), `"web"|"infra"|"INFRA"|["infra"]|"web/../infra"`},
		{"list", `has(args.state) && args.state in ["closed"]`, "state", is("closed"), `"open"|"closed"|"CLOSED"|["open","closed"]|"open, closed"|null`},
		{"list", `has(args.team) && args.team == 7`, "team", isNumber(func(n float64) bool { return n == 7 }), `1|7|"7"|"07"|"7.0"|7n|[7]|"+7"|"1"`},
		{"list", `"X-Org" in args && args["X-Org"] != "acme"`, "X-Org", func(text string) bool { return text != "acme" }, `"acme"|"acme"|"evil"|["acme","evil"]|7`},
		{"create", `has(args.body.amount) && args.body.amount > 100`, "amount", isNumber(func(n float64) bool { return n > 100 }), `5|500|"500"|100.5|"5e2"|[500]|10n**20n|null`},
		{"create", `has(args.body.is_private) && args.body.is_private == false`, "is_private", is("false"), `true|false|"false"|"False"|[false]|null`},
	} {
		t.Run(tc.when, func(t *testing.T) {
			p := newPlace(t, rule("w.*", allow, ""), rule("w.*", deny, tc.when))
			random := rand.New(rand.NewPCG(1, uint64(len(tc.when))))
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			pair := func() string {
				name := pick(tc.name, tc.name, tc.name, strings.ToUpper(tc.name), tc.name+"[]", strings.ReplaceAll(tc.name, "_p", "P"))
				return fmt.Sprintf("%q: %s", name, pick(strings.Split(tc.values, "|")...))
			}
			var calls []string
			for range 600 {
				args, options := pick(pair(), "", pair()), pick("", "", "query: {"+pair()+"}")
				switch {
				case strings.HasPrefix(tc.when, "path"):
					options = ""
				case tc.tool == "create":
					args = "body: " + pick("{"+args+"}", "{"+pair()+", "+pair()+"}", "JSON.stringify({"+pair()+"})")
				case tc.name == "X-Org":
					options = pick(options, "headers: {"+pair()+"}")
				default:
					args = pick(args, args, "filter: {"+pair()+"}")
				}
				calls = append(calls, fmt.Sprintf(`() => tools.w.t.%s({repo: "web", %s}, {validate: %s, %s})`, tc.tool, args, pick("true", "false"), options))
			}
			p.silent().Value(`for (const call of [` + strings.Join(calls, ",\n") + `]) await call().catch(() => {})`)
			sent := p.Spy.Requests()
			if len(sent) < 20 {
				t.Errorf("only %d calls were sent, so the test shows little", len(sent))
			}
			for _, request := range sent {
				for _, value := range readings(request, tc.name) {
					if tc.forbidden(value) {
						t.Fatalf("sent %s %v %s", request.URL, request.Header, request.Body)
					}
				}
			}
		})
	}
}
