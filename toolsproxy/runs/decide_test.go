package runs

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/toolsproxy"
)

func TestADecisionIsCheckedForEveryActor(t *testing.T) {
	const form = `{"type":"object","required":["size"],"properties":{"size":{"type":"integer","maximum":9,"title":"Size"}}}`
	person, agent := toolsproxy.Actor{Name: "ann"}, toolsproxy.Actor{Name: "a client", Agent: &toolsproxy.Caller{}}
	for _, test := range []struct {
		actor        toolsproxy.Actor
		d            Decision
		form, answer string
		want         string
	}{
		{person, Decision{Ruling: Approved, By: "someone else"}, "", "", "approved once by ann"},
		{person, Decision{Ruling: Approved, Span: Always}, "", "", "approved always by ann"},
		{agent, Decision{Ruling: Approved, Span: Always}, "", "", "approved run by a client"},
		{agent, Decision{Ruling: Denied, Span: Always}, form, "", "denied  by a client"},
		{person, Decision{Ruling: "maybe"}, "", "", "nothing was decided"},
		{person, Decision{Ruling: Approved, Span: "a while"}, "", "", "nothing was decided"},
		{agent, Decision{Ruling: Approved}, form, `{"size":3}`, "approved once"},
		{agent, Decision{Ruling: Approved}, form, "", "Size needs an answer"},
		{person, Decision{Ruling: Approved}, form, `{"size":10}`, "Size can't be 10: give a whole number, at most 9"},
		{person, Decision{Ruling: Approved}, `{"properties":{"a":{"type":"string","minLength":2,"maxLength":5}}}`, `{"a":"x"}`, `a can't be "x": give text, from 2 to 5 characters`},
		{person, Decision{Ruling: Approved}, `{"properties":{"a":{"type":"array","minItems":1,"items":{"enum":["x","y"]}}}}`, `{"a":[]}`, "at least 1 choice. The choices are x, y"},
		{person, Decision{Ruling: Approved}, `{"properties":{"a":{"oneOf":[{"const":"19","title":"Seven"},{"const":"20"}]}}}`, `{"a":"7"}`, "The choices are 19 (Seven), 20"},
		{person, Decision{Ruling: Approved}, form, `[]`, "must be a JSON object"},
	} {
		var a Approval
		if test.form != "" {
			a.Form = json.RawMessage(test.form)
		}
		if test.answer != "" {
			test.d.Form = json.RawMessage(test.answer)
		}
		d, err := checkDecision(test.actor, []Approval{a}, test.d)
		got := fmt.Sprintf("%s %s by %s", d.Ruling, d.Span, d.By)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v gave %q, want %q", test, got, test.want)
		}
	}
}

func TestWarningsAreMergedAndBounded(t *testing.T) {
	var w warnings
	for i := range 30 {
		w.add("shop.list", "the same", fmt.Sprint("number ", i))
	}
	if got := w.list(); len(got) != maxWarnings+1 || got[0] != "shop.list: the same (30 calls)" || !strings.HasPrefix(got[maxWarnings], "11 more") {
		t.Errorf("got %q", got)
	}
}
