package intl

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A DateFormat is an Intl.DateTimeFormat for American, Canadian or British English.
type DateFormat struct {
	zone              *time.Location
	british, canadian bool
	twelveHour        bool

	// Each is "" or the option of that name, such as "numeric" or "short".
	weekday, year, month, day, hour, minute, second, zoneName string
	fractionDigits                                            int
}

// A Part is one piece of a formatted date.
type Part struct{ Type, Value string }

// NewDateFormat returns a format, or says which option isn't supported.
func NewDateFormat(locale string, options Options) (*DateFormat, error) {
	r, tag := newReader(locale, options)
	f := &DateFormat{british: tag.String() == "en-GB", canadian: tag.String() == "en-CA"}
	if !f.british && !f.canadian && tag.String() != "en" && tag.String() != "en-US" {
		r.fail("dates in %s aren't supported: use en-US, en-GB or en-CA, or toISOString", tag)
	}
	var err error
	zone := r.text("timeZone")
	if strings.EqualFold(zone, "UTC") {
		zone = ""
	}
	if f.zone, err = time.LoadLocation(zone); err != nil {
		r.fail("the time zone %q is unknown: use a name such as Europe/Paris", zone)
	}
	r.choice("calendar", "gregory")
	r.choice("numberingSystem", "latn")
	cycle, twelve := r.choice("hourCycle", "h12", "h23"), r.choice("hour12", "true", "false")
	f.twelveHour = twelve == "true" || twelve == "" && (cycle == "h12" || cycle == "" && !f.british)
	styles := []string{"full", "long", "medium", "short"}
	dateStyle, timeStyle := r.choice("dateStyle", styles...), r.choice("timeStyle", styles[1:]...)
	if dateStyle != "" || timeStyle != "" {
		f.setStyles(dateStyle, timeStyle) // fields beside a style are left over, and refused
	} else {
		f.readFields(r)
	}
	return f, r.finish()
}

func (f *DateFormat) readFields(r *reader) {
	numeric := func(name string) string { return r.choice(name, "numeric", "2-digit") }
	f.year, f.day = numeric("year"), numeric("day")
	f.hour, f.minute, f.second = numeric("hour"), numeric("minute"), numeric("second")
	f.weekday = r.choice("weekday", "long", "short", "narrow")
	f.month = r.choice("month", "numeric", "2-digit", "long", "short", "narrow")
	f.zoneName = r.choice("timeZoneName", "short", "shortOffset", "longOffset")
	f.fractionDigits = r.number("fractionalSecondDigits", 1, 3)
}

func (f *DateFormat) setStyles(date, clock string) {
	if date != "" {
		f.year, f.day = "numeric", "numeric"
		f.month = map[string]string{"full": "long", "long": "long", "medium": "short", "short": "numeric"}[date]
	}
	if date == "full" {
		f.weekday = "long"
	}
	if date == "short" && !f.british && !f.canadian {
		f.year = "2-digit"
	}
	if clock != "" {
		f.hour, f.minute = "numeric", "2-digit"
	}
	if clock != "" && clock != "short" {
		f.second = "2-digit"
	}
	if clock == "long" {
		f.zoneName = "short"
	}
}

type parts []Part

// add appends a part unless it is empty, after a separator unless it is first.
func (p *parts) add(separator, kind, value string) {
	if value != "" {
		p.join(separator, parts{{kind, value}})
	}
}

func (p *parts) join(separator string, more parts) {
	if len(*p) > 0 && len(more) > 0 {
		*p = append(*p, Part{"literal", separator})
	}
	*p = append(*p, more...)
}

// Parts formats a time given in milliseconds since 1970.
func (f *DateFormat) Parts(milliseconds int64) []Part {
	t := time.UnixMilli(milliseconds).In(f.zone)
	var all parts
	all.add("", "weekday", word(t.Weekday().String(), f.weekday))
	date, clock := f.date(t), f.clock(t)
	all.join(", ", date)
	switch {
	case len(date) == 0:
		all.join(" ", clock)
	case f.month == "long":
		all.join(" at ", clock)
	default:
		all.join(", ", clock)
	}
	if len(clock) > 0 {
		all.add(" ", "timeZoneName", f.zoneText(t))
	} else {
		all.add(", ", "timeZoneName", f.zoneText(t))
	}
	return all
}

func (f *DateFormat) date(t time.Time) (p parts) {
	year, name := digits(t.Year(), f.year, false), word(t.Month().String(), f.month)
	pad := name == "" && f.month != "" && (f.british || f.canadian) && (f.day != "" || f.year != "")
	day, month := digits(t.Day(), f.day, pad), cmp.Or(name, digits(int(t.Month()), f.month, pad))
	switch {
	case f.british && name != "":
		p.add("", "day", day)
		p.add(" ", "month", month)
		p.add(" ", "year", year)
	case f.british:
		p.add("", "day", day)
		p.add("/", "month", month)
		p.add("/", "year", year)
	case name != "":
		p.add("", "month", month)
		p.add(" ", "day", day)
		if day == "" {
			p.add(" ", "year", year)
		} else {
			p.add(", ", "year", year)
		}
	case f.canadian:
		p.add("", "year", year)
		p.add("-", "month", month)
		p.add("-", "day", day)
	default:
		p.add("", "month", month)
		p.add("/", "day", day)
		p.add("/", "year", year)
	}
	return p
}

func (f *DateFormat) clock(t time.Time) (p parts) {
	hour := t.Hour()
	if f.twelveHour {
		hour = cmp.Or(hour%12, 12)
	}
	p.add("", "hour", digits(hour, f.hour, !f.twelveHour))
	p.add(":", "minute", digits(t.Minute(), f.minute, f.hour != "" || f.second != ""))
	p.add(":", "second", digits(t.Second(), f.second, len(p) > 0))
	p.add(".", "fractionalSecond", t.Format(".000")[1:1+max(0, f.fractionDigits)])
	if f.twelveHour && f.hour != "" {
		period := t.Format("PM")
		if f.british {
			period = t.Format("pm")
		} else if f.canadian {
			period = t.Format("pm")[:1] + ".m."
		}
		p.add(" ", "dayPeriod", period)
	}
	return p
}

func (f *DateFormat) zoneText(t time.Time) string {
	name, offset := t.Zone()
	// Abbreviations are ambiguous, so a locale uses only those of its own region.
	familiar := name == "UTC" || strings.HasPrefix(f.zone.String(), "Europe/") && f.british ||
		offset <= -4*3600 && !f.british && strings.HasSuffix(name, "T")
	switch {
	case f.zoneName == "":
		return ""
	case f.zoneName == "short" && familiar:
		return name
	case offset == 0:
		return "GMT"
	}
	text := t.Format("-07:00")
	if f.zoneName != "longOffset" {
		text = text[:1] + strings.TrimSuffix(strings.TrimPrefix(text[1:], "0"), ":00")
	}
	return "GMT" + text
}

func digits(n int, style string, pad bool) string {
	switch {
	case style == "":
		return ""
	case style == "2-digit" || pad:
		return fmt.Sprintf("%02d", n%100)
	}
	return strconv.Itoa(n)
}

func word(name, style string) string {
	return name[:map[string]int{"long": len(name), "short": 3, "narrow": 1}[style]]
}
