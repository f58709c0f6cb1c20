package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/calendar"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// Every server looks at the schedules, and acts on one only under the lock. A due time is used up in
// the same write that names its run. If the process dies before that run is stored, the run has sent
// no write, and the next look starts it under the same id.

const (
	lookInterval = 500 * time.Millisecond
	// lateAfter is the delay from which a run says that it is late.
	lateAfter = time.Minute

	noServer     = "no server was up"
	stillRunning = "the run before had not ended"
)

// RunSchedules starts the schedules' runs as they fall due, until ctx ends.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) RunSchedules(ctx context.Context) {
	failing := map[string]string{} // so that the log has each trouble once
	for a.saved != nil && ctx.Err() == nil {
		wait := lookInterval
		schedules, _ := a.saved.Schedules(ctx) // the health check reports a database that is down
		for _, s := range schedules {
			if !s.Paused && s.Next.After(time.Now()) {
				wait = min(wait, time.Until(s.Next))
			}
			if !s.isDue() && !a.hasNews(ctx, s) {
				continue
			}
			limited, cancel := context.WithTimeout(ctx, time.Minute)
			err := a.withSchedule(limited, s.Name, true, func(s Schedule) error { return a.tend(limited, s) })
			cancel()
			if err == nil || errors.Is(err, ErrNotFound) || ctx.Err() != nil {
				delete(failing, s.Name)
			} else if failing[s.Name] != err.Error() {
				failing[s.Name] = err.Error()
				a.opts.Logger.Warn("a schedule can't run, and will be tried again", "schedule", s.Name, "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

func (s Schedule) isDue() bool { return !s.Paused && !s.Next.IsZero() && !s.Next.After(time.Now()) }

// hasNews spares the lock while a run goes on, which may take days.
func (a *Admin) hasNews(ctx context.Context, s Schedule) bool {
	if !s.Last.isOpen() {
		return false
	}
	run, err := a.opts.Runs.Look(ctx, s.Last.ID)
	return err != nil || s.Last.Status == "" || run.Status.Finished()
}

func (a *Admin) tend(ctx context.Context, s Schedule) error {
	if err := a.settle(ctx, &s); err != nil || !s.isDue() {
		return err
	}
	times, err := calendar.Parse(s.Cron, s.Timezone)
	if err != nil {
		return err
	}
	due, now, note := s.Next, time.Now().UTC(), ""
	var passed int
	s.Next, passed = times.Pass(due, now)
	switch {
	case s.Last.isOpen():
		if s.Gap.Why != stillRunning || s.Gap.From.Before(s.Last.Started) {
			s.Gap = Gap{From: due, Why: stillRunning}
		}
		s.Gap.Missed, s.Gap.To = s.Gap.Missed+passed, now
		return a.saved.PutSchedule(ctx, s, nil)
	case passed > 1:
		s.Gap = Gap{Missed: passed - 1, From: due, To: now, Why: noServer}
		note = s.Gap.String()
	case s.Gap.Why == stillRunning && s.Gap.From.After(s.Last.Started):
		note = s.Gap.String()
	case now.Sub(due) > lateAfter:
		note = "this run was due at " + due.Format(time.RFC3339) + ", when " + noServer
	}
	return a.fire(ctx, &s, note)
}

func (a *Admin) fire(ctx context.Context, s *Schedule, note string) error {
	s.Last = LastRun{ID: runs.NewID(), Script: s.Script, Started: time.Now().UTC(), Note: note}
	if err := a.saved.PutSchedule(ctx, *s, nil); err != nil {
		return err
	}
	return a.start(ctx, s)
}

// callerOf gives a schedule's caller the scope that its person has now.
func (a *Admin) callerOf(ctx context.Context, s Schedule) (toolsproxy.Caller, error) {
	caller := s.Caller()
	if s.Person == "" {
		return caller, nil
	}
	p, person, err := a.active(ctx, s.Person)
	caller.NamedByMember = p.Role() != toolsproxy.AdminRole
	if errors.Is(err, ErrRemoved) {
		err = fmt.Errorf("the schedule runs as the person who made it, and %w. Add it again to make it your own", err)
	}
	caller.Expires, caller.Scope = person.Expires, toolsproxy.Scope{Patterns: person.Patterns, When: person.When, ReadOnly: person.ReadOnly}
	return caller, err
}

func (a *Admin) start(ctx context.Context, s *Schedule) error {
	caller, err := a.callerOf(ctx, *s)
	if errors.Is(err, ErrRemoved) {
		s.Paused, s.Last.Trouble = true, "it didn't start: "+err.Error()
		return a.noteEnd(ctx, s, runs.Failed, nil)
	} else if err != nil {
		return err
	}
	previous, err := a.previous(ctx, s.Name)
	if _, lacksKey := errors.AsType[*credentials.Error](err); lacksKey { // trying again wouldn't help
		s.Last.Trouble = fmt.Sprintf("it didn't start, since its previous result can't be read: %v. Bring the key back, or remove the schedule and add it again", err)
		return a.noteEnd(ctx, s, runs.Failed, nil)
	} else if err != nil {
		return err
	}
	req := runs.Request{Caller: caller, Code: "return await tools.executor.saved." + s.Script + "(input);", Input: sandbox.Value{JSON: s.Input}, Wording: a.actor.Wording}
	if err := a.opts.Runs.StartScheduled(ctx, req, runs.Scheduled{ID: s.Last.ID, Previous: previous, ApprovalTime: s.ApprovalTime, Note: s.Last.Note}); err != nil {
		return err
	}
	s.Last.Status = runs.Running
	return a.saved.PutSchedule(ctx, *s, nil)
}

// settle notes how the last run has ended, if it has, and keeps its result apart, since the journal may drop it before the next.
func (a *Admin) settle(ctx context.Context, s *Schedule) error {
	if !s.Last.isOpen() {
		return nil
	}
	run, err := a.opts.Runs.Look(ctx, s.Last.ID)
	var previous []byte
	switch lost := errors.Is(err, runs.ErrNotFound); {
	case lost && s.Last.Status == "" && !s.Paused:
		return a.start(ctx, s)
	case lost:
		run.Status, err = runs.Interrupted, nil
	case err == nil && run.Status == runs.Completed && run.DeletedBy == "" && s.Last.Script == s.Script:
		previous, err = a.keepResult(ctx, *s, run)
		_, lacksKey := errors.AsType[*credentials.Error](err)
		if _, gone := errors.AsType[*sources.Error](err); gone || lacksKey {
			s.Last.Trouble, err = fmt.Sprintf("its result couldn't be kept, so the next run gets the one before: %v", err), nil
		}
	}
	if err != nil {
		return err
	}
	return a.noteEnd(ctx, s, run.Status, previous)
}

func (a *Admin) noteEnd(ctx context.Context, s *Schedule, status runs.Status, previous []byte) error {
	s.Last.Status = status
	if err := a.saved.PutSchedule(ctx, *s, previous); err != nil {
		return err
	}
	if (status == runs.Failed || status == runs.Interrupted || s.Last.Trouble != "") && a.opts.OnScheduleFailed != nil {
		a.opts.OnScheduleFailed(runs.Summary{ID: s.Last.ID, Caller: s.Caller().Name, Status: status})
	}
	return nil
}

// A keptResult is the stored form of a schedule's previous result.
type keptResult struct {
	Plain  *runs.Previous `json:"plain,omitempty"`
	Sealed []byte         `json:"sealed,omitempty"`
}

func sealedAs(schedule string) string { return "the previous result of the schedule " + schedule }

func (a *Admin) keepResult(ctx context.Context, s Schedule, run runs.Summary) ([]byte, error) {
	value, err := a.opts.Runs.Result(ctx, s.Caller(), run.ID)
	namespaces, _, callsErr := a.opts.Runs.Provenance(ctx, run.ID)
	before, beforeErr := a.previous(ctx, s.Name)
	if err := cmp.Or(err, callsErr, beforeErr); err != nil {
		return nil, err
	}
	namespaces = union(namespaces, before.Sources) // the result may hold the one before
	kept := keptResult{Plain: &runs.Previous{Value: value, Sources: namespaces, Sensitive: run.Sensitive}}
	if run.Sensitive {
		plain, _ := json.Marshal(kept.Plain) // it is only bytes and text
		if kept.Sealed, err = a.opts.Vault.Wrap(ctx, sealedAs(s.Name), plain); err != nil {
			return nil, err
		}
		kept.Plain = nil
	}
	return json.Marshal(kept)
}

func (a *Admin) previous(ctx context.Context, schedule string) (previous runs.Previous, err error) {
	stored, err := a.saved.SchedulePrevious(ctx, schedule)
	if err != nil || len(stored) == 0 {
		return previous, err
	}
	kept := keptResult{Plain: &previous}
	if err = json.Unmarshal(stored, &kept); err != nil || kept.Sealed == nil {
		return previous, err
	}
	if stored, err = a.opts.Vault.Unwrap(ctx, sealedAs(schedule), kept.Sealed); err == nil {
		err = json.Unmarshal(stored, &previous)
	}
	return previous, err
}
