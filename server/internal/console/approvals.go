package console

import (
	"cmp"
	"errors"
	"net/url"
	"slices"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A page shows at most maxCards cards, and stops adding them at maxRequests approvals.
const maxCards, maxRequests = 50, 500

// A card is an approval as a page shows it, or the first of a batch.
type card struct {
	runs.Approval
	Batch *batch
	Proof string
	// Script is set on the first card of a run, and empty where the page shows the script anyway.
	Script  string
	Fields  []field // of an upstream's own question
	Verdict verdict
	// Barred says why the person may not approve it, and MaySaveRule that they may answer for good.
	Barred      string
	MaySaveRule bool
	// More is set on the last card, to the number of approvals that the page has no room for.
	More int
}

func (req *request) cards(approvals []runs.Approval) (cards []card) {
	shown := 0
	for _, group := range grouped(approvals) {
		if len(cards) == maxCards || shown >= maxRequests {
			cards[len(cards)-1].More = len(approvals) - shown
			break
		}
		a := group[0]
		c := card{Approval: a, Proof: req.session.Proof, Verdict: req.verdictOf(a), MaySaveRule: req.actor.MaySaveRules() && !a.ByOther}
		if req.r.PathValue("id") == a.ID { // what was typed belongs to this card alone
			c.Fields = fieldsOf(a.Form, req.r.PostForm)
		} else {
			c.Fields = fieldsOf(a.Form, nil)
		}
		if err := runs.MayDecide(req.actor, a, runs.Approved); err != nil {
			c.Barred = err.Error()
		}
		if len(group) > 1 {
			c.Batch = batchOf(group)
		}
		cards, shown = append(cards, c), shown+len(group)
	}
	return cards
}

func (req *request) addScripts(cards []card) error {
	for i, c := range cards {
		if i > 0 && cards[i-1].RunID == c.RunID {
			continue
		}
		report, err := req.outcomes(c.RunID)
		if err != nil {
			return err
		}
		cards[i].Script = report.Code
	}
	return nil
}

// approvals also gives the script the cards that it adds to a page, which it names with "only".
func (req *request) approvals() error {
	pending, err := req.journal.Pending(req.ctx)
	if err != nil {
		return err
	}
	if only := req.r.URL.Query()["only"]; only != nil {
		pending = slices.DeleteFunc(pending, func(a runs.Approval) bool { return !slices.Contains(only, a.ID) })
	}
	cards := req.cards(pending)
	if req.query("script") != "no" {
		if err := req.addScripts(cards); err != nil {
			return err
		}
	}
	return req.show("approvals", "Approvals", cards)
}

// approval shows one approval, decided or not, and beneath it what else its run waits for.
func (req *request) approval() error {
	a, err := req.journal.Approval(req.ctx, req.r.PathValue("id"))
	if err != nil {
		return err
	}
	cards := req.cards([]runs.Approval{a})
	if err := req.addScripts(cards); err != nil {
		return err
	}
	pending, err := req.journal.Pending(req.ctx)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(pending, func(other runs.Approval) bool { return other.RunID != a.RunID || other.ID == a.ID })
	return req.show("approval", "Approval", append(cards, req.cards(others)...))
}

func (req *request) decide() error {
	a, err := req.journal.Approval(req.ctx, req.r.PathValue("id"))
	if err != nil {
		return err
	}
	d := runs.Decision{Ruling: runs.Denied}
	if choice := req.field("choice"); choice != "deny" {
		d = runs.Decision{Ruling: runs.Approved, Span: runs.Span(cmp.Or(choice, "none")), Form: answerOf(a.Form, req.r.PostForm)}
	}
	decided, err := req.Runs.DecideAs(req.ctx, req.actor, []runs.Approval{a}, d)
	if err == nil && len(decided) == 0 {
		err = errors.New("this no longer waited, so your answer changed nothing")
	}
	if err != nil {
		return req.retry(err, (*request).approval)
	}
	return req.redirect("/approvals/" + url.PathEscape(a.ID))
}
