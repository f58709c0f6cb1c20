package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// maxCards is how many approvals a page shows at once.
const maxCards = 50

// A card is an approval as a page shows it.
type card struct {
	runs.Approval
	Proof string
	// Script is set on the first card of a run, and empty where the page shows the script anyway.
	Script  string
	Fields  []field // of an upstream's own question
	Verdict verdict
	// Barred says why the person may not approve it, and MaySaveRule that they may answer for good.
	Barred      string
	MaySaveRule bool
}

// A verdict is how an approval ended. The zero value says that it still waits.
type verdict struct {
	Ruling runs.Ruling `json:"ruling"`
	Text   string      `json:"text"`
}

func verdictOf(a runs.Approval) verdict {
	d := a.Decision
	if d == nil && time.Now().Before(a.Expires) {
		return verdict{}
	} else if d == nil {
		d = &runs.Decision{Ruling: runs.Expired}
	}
	text := map[runs.Ruling]string{
		runs.Approved: "Approved", runs.Denied: "Denied", runs.Declined: "Declined",
		runs.Expired: "Expired before anyone answered", runs.Closed: "Closed before anyone answered",
	}[d.Ruling]
	if d.Ruling == runs.Approved && a.Form != nil {
		text = "Answered"
	}
	text += map[runs.Span]string{runs.ForRun: " for the run", runs.ForCaller: " for this caller and path", runs.Always: " for good"}[d.Span]
	if d.By != "" {
		text += " by " + d.By
	}
	return verdict{d.Ruling, text}
}

func (req *request) cards(approvals []runs.Approval) []card {
	cards := make([]card, min(len(approvals), maxCards))
	for i := range cards {
		a := approvals[i]
		cards[i] = card{Approval: a, Proof: req.session.Proof, Fields: fieldsOf(a.Form, req.r.PostForm), Verdict: verdictOf(a), MaySaveRule: req.actor.MaySaveRules() && !a.ByOther}
		if err := runs.MayDecide(req.actor, a, runs.Approved); err != nil {
			cards[i].Barred = err.Error()
		}
	}
	return cards
}

func (req *request) cardsWithScripts(approvals []runs.Approval) ([]card, error) {
	cards := req.cards(approvals)
	for i, c := range cards {
		if i > 0 && cards[i-1].RunID == c.RunID {
			continue
		}
		report, err := req.journal.Report(req.ctx, c.RunID)
		if err != nil {
			return nil, err
		}
		cards[i].Script = report.Code
	}
	return cards, nil
}

func (req *request) approvals() error {
	pending, err := req.journal.Pending(req.ctx)
	if err != nil {
		return err
	}
	cards, err := req.cardsWithScripts(pending)
	if err != nil {
		return err
	}
	return req.show("approvals", "Approvals", cards)
}

// approval shows one approval, decided or not, and beneath it what else its run waits for.
func (req *request) approval() error {
	a, err := req.journal.Approval(req.ctx, req.r.PathValue("id"))
	if err != nil {
		return err
	}
	cards, err := req.cardsWithScripts([]runs.Approval{a})
	if err != nil {
		return err
	}
	pending, err := req.journal.Pending(req.ctx)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(pending, func(other runs.Approval) bool { return other.RunID != a.RunID || other.ID == a.ID })
	if req.r.Method == http.MethodGet { // what was typed belongs to the first card alone
		cards = append(cards, req.cards(others)...)
	}
	return req.show("approval", "Approval", cards)
}

// waiting tells the script what waits, and what became of the approvals that it shows.
func (req *request) waiting() error {
	pending, err := req.journal.Pending(req.ctx)
	if err != nil {
		return err
	}
	ids := make([]string, len(pending))
	for i, a := range pending {
		ids[i] = a.ID
	}
	settled := map[string]verdict{}
	for _, id := range req.r.URL.Query()["shown"] {
		if slices.Contains(ids, id) {
			continue
		}
		a, err := req.journal.Approval(req.ctx, id)
		if errors.Is(err, runs.ErrNotFound) {
			a.Decision = &runs.Decision{Ruling: runs.Closed}
		} else if err != nil {
			return err
		}
		if verdict := verdictOf(a); verdict.Ruling != "" {
			settled[id] = verdict
		}
	}
	return req.sendJSON(struct {
		IDs     []string           `json:"ids"`
		Settled map[string]verdict `json:"settled"`
	}{ids, settled})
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
