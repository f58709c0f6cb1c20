package console

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/dotcall/dotcall/toolsproxy"
)

type policyView struct {
	Rules []ruleRow
	// Check is the id that the person asked about, which has a Verdict or an Unknown.
	Check, Arguments, Caller string
	Verdict                  toolsproxy.Verdict
	Unknown                  string
}

// A ruleRow says how many tools a rule reaches, since a misspelt deny protects nothing.
type ruleRow struct {
	toolsproxy.Rule
	Matched, Overruled int
	Warnings           []string
}

// Narrow identifies a rule that has a condition or a caller.
func (r ruleRow) Narrow() string {
	if r.Name() == r.Pattern {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(r.Name())))
}

func (req *request) policy() error {
	rules, err := req.admin.Rules(req.ctx)
	if err != nil {
		return err
	}
	view := policyView{Check: req.query("check"), Arguments: req.query("arguments"), Caller: req.query("as"), Rules: make([]ruleRow, len(rules))}
	for i, rule := range rules {
		row := ruleRow{Rule: rule, Warnings: req.admin.RuleWarnings(req.ctx, rule)}
		if row.Matched, row.Overruled, err = req.Proxy.Coverage(req.ctx, rule); err != nil {
			row.Matched = -1 // a source that can't be read must not lock the person out of the policy
		}
		view.Rules[i] = row
	}
	if view.Check != "" {
		if view.Verdict, err = req.check(view); err != nil {
			view.Unknown = req.explain(err)
		}
	}
	return req.show("policy", "Policy", view)
}

func (req *request) check(view policyView) (toolsproxy.Verdict, error) {
	who, err := req.admin.Caller(req.ctx, cmp.Or(view.Caller, req.caller().Name))
	if err != nil {
		return toolsproxy.Verdict{}, err
	}
	var arguments []byte
	if view.Arguments != "" {
		arguments = []byte(view.Arguments)
	}
	return req.Proxy.CheckCall(req.ctx, who, view.Check, arguments)
}

func (req *request) setRule() error {
	rule := toolsproxy.Rule{Pattern: req.field("pattern"), Action: toolsproxy.Action(req.field("rule")), When: req.field("when"), Caller: req.field("caller")}.Tidy()
	if other := (toolsproxy.Rule{Action: toolsproxy.Ask, ByOther: true}); string(rule.Action) == other.Effect() {
		rule.Action, rule.ByOther = other.Action, true
	}
	if err := req.admin.SetRule(req.ctx, rule); err != nil {
		return req.retry(err, (*request).policy)
	}
	text := fmt.Sprintf("Saved the rule for `%s`: %s.", rule.Pattern, rule.Effect())
	warnings := req.admin.ReachWarnings(req.ctx, rule)
	if len(warnings) > 0 {
		text = fmt.Sprintf("The rule to %s for `%s` is stored, but check it:", rule.Effect(), rule.Pattern)
	}
	return req.doneWith("/policy", report{Text: text, Warnings: warnings})
}

func (req *request) removeRule() error {
	// A browser rewrites the line breaks in a condition, so the rule is named by a digest.
	rules, err := req.admin.Rules(req.ctx)
	if err != nil {
		return err
	}
	rule := toolsproxy.Rule{Pattern: req.field("which")}
	if digest := req.field("narrow"); digest != "" {
		i := slices.IndexFunc(rules, func(r toolsproxy.Rule) bool { return ruleRow{Rule: r}.Narrow() == digest })
		if i < 0 {
			return req.retry(errors.New("that rule was removed already"), (*request).policy)
		}
		rule = rules[i]
	}
	if err := req.admin.RemoveExactRule(req.ctx, rule); err != nil {
		return req.retry(err, (*request).policy)
	}
	return req.done("/policy", "Removed the rule for `%s`.", req.field("which"))
}
