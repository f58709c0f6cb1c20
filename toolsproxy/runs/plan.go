package runs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy"
)

const planNext = "This is a plan, so nothing was written. It takes each write to succeed, and is sure as far as no warning says otherwise."

// spellPlan has each stand-in name its write by its place in the reply, and says where the plan stops being sure.
func (r *Record) spellPlan(e *ending) {
	var pairs []string
	for i, write := range e.writes {
		pairs = append(pairs, fmt.Sprintf(" call %d⟧", write.Seq), fmt.Sprintf(" write %d⟧", i+1))
	}
	renumber := strings.NewReplacer(pairs...).Replace
	spell := func(text string) string { return renumber(e.plan.Spell(text)) }
	for i, write := range e.writes {
		e.writes[i].Arguments = []byte(renumber(string(write.Arguments)))
	}
	for i, line := range r.Reply.Logs {
		r.Reply.Logs[i] = spell(line)
	}
	if e.value.JSON != nil {
		e.value.JSON = []byte(renumber(string(e.plan.SpellJSON(e.value.JSON))))
	}
	if thrown, ok := errors.AsType[*sandbox.Error](e.err); ok {
		thrown.Message = spell(thrown.Message)
	}
	sureUpTo, reason := e.plan.Doubt()
	if reason == "" {
		return
	}
	sure, unsure := slices.IndexFunc(e.writes, func(w toolsproxy.CallRecord) bool { return w.Seq > sureUpTo }), "later writes and the result"
	if sure < 0 {
		sure, unsure = len(e.writes), "the result, and whether more writes follow,"
	}
	if e.err != nil {
		unsure += " (this failure too)"
	}
	r.Reply.Warnings = append(r.Reply.Warnings, fmt.Sprintf("the plan is sure up to write %d. Then %s, so %s may differ in a real run", sure, renumber(reason), unsure))
}
