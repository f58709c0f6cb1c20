// Package calendar says when a cron expression is due.
package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // so that every replica has the same zones

	cron "github.com/netresearch/go-cron"
)

// The two day fields combine as in Vixie cron.
const options = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.StepWildcard

// A Calendar is an expression in a time zone.
type Calendar struct {
	schedule cron.Schedule
	zone     *time.Location
}

// Parse reads an expression. The zone is an IANA name, or "" for UTC.
func Parse(expression, zone string) (Calendar, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" { // that differs between replicas
		return Calendar{}, fmt.Errorf("%.80q is not a time zone: use a name like Europe/Berlin, or UTC", zone)
	}
	if strings.Contains(expression, "TZ=") {
		return Calendar{}, errors.New("give the time zone apart from the cron expression")
	}
	schedule, err := cron.MustNewParser(options).Parse(strings.TrimSpace(expression))
	if err != nil {
		return Calendar{}, fmt.Errorf(`%.80q is not a cron expression (%w). Write minute, hour, day, month and weekday, like "0 3 * * *", or "@daily" or "@every 15m"`, expression, err)
	}
	if spec, ok := schedule.(*cron.SpecSchedule); ok {
		spec.Location = location
	}
	c := Calendar{schedule, location}
	if c.Next(time.Now()).IsZero() {
		return c, fmt.Errorf("%.80q is never due. Check its day and month", expression)
	}
	return c, nil
}

// Next returns the first due time after t, or zero if there is none. When clocks go back, a time
// of day counts once, unless the expression is for every hour.
func (c Calendar) Next(t time.Time) time.Time {
	const everyHour = 1<<24 - 1
	spec, byClock := c.schedule.(*cron.SpecSchedule)
	for {
		t = c.schedule.Next(t.In(c.zone))
		if t.IsZero() || !byClock || spec.Hour&everyHour == everyHour || !isRepeat(t) {
			return t.UTC()
		}
	}
}

// isRepeat reports whether the clock has shown t already, before it was put back.
func isRepeat(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := t.Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-after)*time.Second
}

// Pass goes from a due time to the first one after now, and counts those on the way, due included.
func (c Calendar) Pass(due, now time.Time) (next time.Time, passed int) {
	if every, ok := c.schedule.(cron.ConstantDelaySchedule); ok && !due.After(now) {
		n := now.Sub(due)/every.Delay + 1
		return due.Add(n * every.Delay), int(n) //nolint:durationcheck // n is a count
	}
	for next = due; !next.IsZero() && !next.After(now); next = c.Next(next) {
		passed++
	}
	return next, passed
}
