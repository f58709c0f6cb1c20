package runs

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// A Filter picks runs, newest first. Its zero fields pick all.
type Filter struct {
	Caller string
	// Holder picks the runs of a person, with those of their tokens and schedules.
	Holder string
	Status Status
	Source string // runs that called it
	From   string // runs that continue it

	// One of a run's calls must meet all of the next three, in any case of letters. Find is text in its arguments
	// or URL, and Tool is a pattern as in a rule. Writes asks for a write that took effect, or may have.
	Find, Tool string
	Writes     bool

	// Since and Before bound the start. FinishedAfter is for following.
	Since, Before, FinishedAfter time.Time
	Limit                        int
}

// Check reports what is wrong with a filter.
func (f Filter) Check() error {
	const longest = 1000
	switch {
	case len(f.Find) > longest || len(f.Tool) > longest:
		return fmt.Errorf("a search takes up to %d bytes: use a part of the text", longest)
	case f.Tool != "":
		return policy.CheckPattern(f.Tool)
	}
	return nil
}

// SetPeriod sets Since and Before from what a person typed, where that isn't empty: an age such as 2h or 7d, a date,
// or a date and a time. Without a zone, those are in now's. A date as until includes that day.
func (f *Filter) SetPeriod(since, until string, now time.Time) (err error) {
	if since != "" {
		if f.Since, _, err = parseTime(since, now); err != nil {
			return err
		}
	}
	if until != "" {
		if _, f.Before, err = parseTime(until, now); err != nil {
			return err
		}
		if !f.Since.Before(f.Before) {
			return fmt.Errorf("the period ends (%q) before it starts (%q): swap the two", until, since)
		}
	}
	return nil
}

// parseTime returns the start and the end of a time, which differ for a whole day.
func parseTime(text string, now time.Time) (start, end time.Time, err error) {
	text = strings.TrimSpace(text)
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day, day.AddDate(0, 0, 1), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, at, nil
		}
	}
	age, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return start, end, fmt.Errorf("the time %.80q can't be read: write an age like 2h or 7d, a date like 2026-03-31, or 2026-03-31 14:00", text)
	}
	return now.Add(-age), now.Add(-age), nil
}
