package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/calendar"
	"github.com/dotcall/dotcall/toolsproxy/internal/saved"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A Schedule runs the latest version of a saved script at the times of a cron expression.
type Schedule struct {
	Name   string `json:"name"`
	Script string `json:"script"`
	Cron   string `json:"cron"`
	// Timezone is an IANA name; UTC by default.
	Timezone string `json:"timezone"`
	// Input is a JSON object.
	Input json.RawMessage `json:"input"`
	// ApprovalTime is how long a write outside the grant waits; 7 days by default.
	ApprovalTime time.Duration `json:"approvalTimeNs"`
	// Paused can pause one that is added or replaced. Only [Admin.PauseSchedule] ends that.
	Paused bool `json:"paused,omitempty"`

	// The rest is dotcall's to set.

	By string `json:"by"`
	// Person is the id of the person that it runs as. It is empty for the owner.
	Person  string    `json:"person,omitempty"`
	Created time.Time `json:"created"`
	Next    time.Time `json:"next,omitzero"`
	Last    LastRun   `json:"last,omitzero"`
	// Gap is the latest stretch of due times that had no run.
	Gap Gap `json:"gap,omitzero"`
}

// A LastRun is the latest run of a schedule. Its Status is empty until the run is known to be stored.
type LastRun struct {
	ID      string      `json:"id"`
	Script  string      `json:"script"`
	Started time.Time   `json:"started"`
	Status  runs.Status `json:"status"`
	// Note is among the run's warnings. Trouble says why it couldn't start, or why its result couldn't be kept.
	Note    string `json:"note,omitempty"`
	Trouble string `json:"trouble,omitempty"`
}

func (l LastRun) isOpen() bool { return l.ID != "" && (l.Status == "" || !l.Status.Finished()) }

// A Gap is some due times in a row that had no run.
type Gap struct {
	Missed int       `json:"missed"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Why    string    `json:"why"`
}

func (g Gap) String() string {
	if g.Missed == 0 {
		return ""
	}
	return fmt.Sprintf("%s had no run between %s and %s, because %s", plural(g.Missed, "due time"), g.From.Format(time.RFC3339), g.To.Format(time.RFC3339), g.Why)
}

// Caller returns who the schedule's runs belong to.
func (s Schedule) Caller() toolsproxy.Caller {
	name := "schedule:" + s.Name
	return toolsproxy.Caller{Name: name, ID: name + "#" + strconv.FormatInt(s.Created.UnixNano(), 36), Since: s.Created, Person: cmp.Or(s.Person, toolsproxy.Owner)}
}

func (s Schedule) sameSettings(other Schedule) bool {
	return (other.Paused || !s.Paused) && s.Script == other.Script && s.Cron == other.Cron && s.Timezone == other.Timezone && bytes.Equal(s.Input, other.Input) && s.ApprovalTime == other.ApprovalTime
}

// tidy returns the settings with their defaults, or what is wrong with them.
func (s Schedule) tidy(script toolsproxy.Script) (Schedule, error) {
	const maxInput = 256 << 10
	s = Schedule{
		Name: s.Name, Paused: s.Paused, Script: s.Script, Cron: s.Cron, Timezone: cmp.Or(s.Timezone, "UTC"), Input: s.Input, ApprovalTime: cmp.Or(s.ApprovalTime, 7*24*time.Hour),
	}
	times, err := calendar.Parse(s.Cron, s.Timezone)
	if err := cmp.Or(saved.CheckName(s.Name, "a schedule"), err); err != nil {
		return s, err
	}
	value, err := sources.ParseValue([]byte(cmp.Or(string(s.Input), "{}")))
	switch {
	case len(s.Input) > maxInput:
		return s, fmt.Errorf("a schedule's input can be at most %d KiB: let its script read the rest from a source", maxInput>>10)
	case err != nil || value.Kind != sources.Object:
		return s, errors.New(`a schedule's input must be a JSON object, like {"days": 7}`)
	case s.ApprovalTime < 0:
		return s, errors.New("a schedule's time for approvals must be positive")
	}
	s.Input, s.Next = value.JSON(), times.Next(time.Now())
	input, err := saved.ReadInput(script.Input)
	if err == nil {
		_, err = input.Check(value)
	}
	return s, err
}

// Schedules lists the schedules by name. A member gets their own.
func (a *Admin) Schedules(ctx context.Context) ([]Schedule, error) {
	if a.saved == nil {
		return nil, nil
	}
	schedules, err := a.saved.Schedules(ctx)
	schedules = slices.DeleteFunc(schedules, func(s Schedule) bool { return !a.manages(s.Person) })
	for i, s := range schedules {
		if s.Last.isOpen() {
			if run, err := a.opts.Runs.Look(ctx, s.Last.ID); err == nil {
				schedules[i].Last.Status = run.Status
			}
		}
	}
	return schedules, err
}

// withSchedule changes a schedule while no other process does. It gets the zero Schedule if there is none.
func (a *Admin) withSchedule(ctx context.Context, name string, mustExist bool, change func(Schedule) error) error {
	if err := a.mayChangeOwn(); err != nil {
		return err
	}
	unlock, err := a.lockSaved(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	schedules, err := a.saved.Schedules(ctx)
	switch i := slices.IndexFunc(schedules, func(s Schedule) bool { return s.Name == name }); {
	case err != nil:
		return err
	case i >= 0 && !a.manages(schedules[i].Person):
		return toolsproxy.Forbidden("the schedule %s is someone else's, so only an admin can change it", name)
	case i >= 0:
		return change(schedules[i])
	case mustExist:
		return hint.With(fmt.Errorf("schedule %.80q: %w", name, ErrNotFound), hint.List, "schedule")
	}
	return change(Schedule{})
}

// AddSchedule adds a schedule that runs as the actor, or replaces the settings of one. That stays the same
// caller, and keeps its previous result unless its script differs. Someone else's is removed first.
func (a *Admin) AddSchedule(ctx context.Context, s Schedule) (Schedule, error) {
	err := a.withSchedule(ctx, s.Name, false, func(old Schedule) error {
		script, err := a.Script(ctx, s.Script)
		if err != nil {
			return err
		}
		if s, err = s.tidy(script); err != nil {
			return err
		}
		s.By, s.Created = a.actor.Name, time.Now().UTC()
		if a.actor.Person != nil {
			s.Person = a.actor.Holder()
		}
		if err := a.makeRoom(ctx, s, &old); err != nil {
			return err
		}
		previous := []byte{}
		if old.Name != "" {
			s.Created, s.Paused, s.Last, s.Gap = old.Created, s.Paused || old.Paused, old.Last, old.Gap
		}
		if old.Cron == s.Cron && old.Timezone == s.Timezone {
			s.Next = old.Next
		}
		if old.Script == s.Script {
			previous = nil
		}
		return a.saved.PutSchedule(a.changing(ctx, "set", "schedule", s.Name, s.Script, s.Cron), s, previous)
	})
	return s, err
}

// makeRoom checks that a member may have one more schedule. It removes an old one of another person, whose runs and results don't pass on.
func (a *Admin) makeRoom(ctx context.Context, s Schedule, old *Schedule) error {
	if old.Name != "" && old.Person == s.Person {
		return nil
	}
	if old.Name != "" {
		defer func() { *old = Schedule{} }()
		return a.deleteSchedule(ctx, *old)
	}
	own, err := a.Schedules(ctx)
	if a.isLimited() && len(own) >= maxOwn {
		return fmt.Errorf("you have %d schedules, which is the most. Remove one first", len(own))
	}
	return cmp.Or(err, a.mayName(ctx, s.Caller().Name))
}

func (a *Admin) deleteSchedule(ctx context.Context, s Schedule) error {
	return a.saved.DeleteSchedule(a.changing(ctx, "remove", "schedule", s.Name), s.Name, s.Caller().ID)
}

// PauseSchedule stops a schedule from starting runs, or lets it again. Nothing makes up for the time in between.
func (a *Admin) PauseSchedule(ctx context.Context, name string, paused bool) error {
	return a.withSchedule(ctx, name, true, func(s Schedule) error {
		times, err := calendar.Parse(s.Cron, s.Timezone)
		if err != nil || s.Paused == paused {
			return err
		}
		action := "pause"
		if !paused {
			if _, err := a.callerOf(ctx, s); err != nil {
				return err
			}
			action = "resume"
		}
		s.Paused, s.Next = paused, times.Next(time.Now())
		return a.saved.PutSchedule(a.changing(ctx, action, "schedule", name), s, nil)
	})
}

// RemoveSchedule removes a schedule, and stops its run.
func (a *Admin) RemoveSchedule(ctx context.Context, name string) error {
	return a.withSchedule(ctx, name, true, func(s Schedule) error { return a.deleteSchedule(ctx, s) })
}

// SettleSchedule notes the end of a schedule's run, as a server does by itself.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) SettleSchedule(ctx context.Context, name string) error {
	return a.withSchedule(ctx, name, true, func(s Schedule) error { return a.settle(ctx, &s) })
}

// RunSchedule starts a run of a schedule now, in this process, even if it is paused. It returns the schedule with that as its last run.
func (a *Admin) RunSchedule(ctx context.Context, name string) (started Schedule, err error) {
	err = a.withSchedule(ctx, name, true, func(s Schedule) error {
		if err := a.settle(ctx, &s); err != nil {
			return err
		}
		if s.Last.isOpen() {
			return hint.With(fmt.Errorf("run %s of this schedule hasn't ended, and two may not overlap. Wait for it, or stop it", s.Last.ID), hint.ShowRun, s.Last.ID)
		}
		err := a.fire(ctx, &s, "")
		if started = s; err == nil && s.Last.Trouble != "" {
			return errors.New(s.Last.Trouble)
		}
		return err
	})
	return started, err
}
