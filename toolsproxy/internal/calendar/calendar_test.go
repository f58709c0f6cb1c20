package calendar

import (
	"strings"
	"testing"
	"time"
)

func TestClockChanges(t *testing.T) {
	for name, tc := range map[string]struct{ expression, zone, from, want string }{
		"a time that is skipped runs once": {"30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z", "28 01:30, 29 00:30, 30 00:30"},
		"a time that repeats runs once":    {"30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z", "31 00:30, 01 01:30, 02 01:30"},
		"so do two of them":                {"0,30 1 * * *", "America/New_York", "2027-11-07T00:00:00Z", "07 05:00, 07 05:30, 08 06:00"},
		"with a change of half an hour":    {"45 1 * * *", "Australia/Lord_Howe", "2027-04-03T00:00:00Z", "03 14:45, 04 15:15, 05 15:15"},
		"every hour keeps its rhythm":      {"0 * * * *", "Europe/Berlin", "2027-10-30T23:30:00Z", "31 00:00, 31 01:00, 31 02:00"},
		"an interval ignores the clock":    {"@every 1h", "Europe/Berlin", "2027-10-30T23:30:00Z", "31 00:30, 31 01:30, 31 02:30"},
		"midnight is the zone's":           {"@daily", "Asia/Tokyo", "2027-01-01T00:00:00Z", "01 15:00, 02 15:00, 03 15:00"},
		"either day field will do":         {"0 0 2 * MON", "", "2027-01-01T00:00:00Z", "02 00:00, 04 00:00, 11 00:00"},
	} {
		c, err := Parse(tc.expression, tc.zone)
		at, bad := time.Parse(time.RFC3339, tc.from)
		if err != nil || bad != nil {
			t.Fatal(name, err, bad)
		}
		var times []string
		first := c.Next(at)
		for range 3 {
			at = c.Next(at)
			times = append(times, at.Format("02 15:04"))
		}
		if got := strings.Join(times, ", "); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
		if next, passed := c.Pass(first, at); passed != 3 || !next.Equal(c.Next(at)) {
			t.Errorf("%s: %d passed, and the next is %v", name, passed, next)
		}
	}
}
