package summary

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/toolsproxy"
)

const (
	valueBytes = 70
	// listed is how many values of a field are named.
	listed = 6
	absent = "not given"
)

// A field is one argument, in JSON, by the index of each call in its group that has it.
type field struct {
	name   string
	values map[int]string
}

// A class is the calls whose values are alike.
type class struct {
	example string
	calls   []int // their numbers
}

// classes sorts the calls by a key of their values, the largest class first.
func (f *field) classes(numbers []int, key func(string) string) (classes []*class) {
	byKey := map[string]*class{}
	for i, number := range numbers {
		value := cmp.Or(f.values[i], absent)
		c := byKey[key(value)]
		if c == nil {
			c = &class{example: value}
			byKey[key(value)], classes = c, append(classes, c)
		}
		c.calls = append(c.calls, number)
	}
	slices.SortStableFunc(classes, func(a, b *class) int { return len(b.calls) - len(a.calls) })
	return classes
}

// serial matches the part of a text that counts or names one item among its like.
var serial = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9a-f-]*[0-9][0-9a-f-]*`) })

// likeness is the same for "Order 7" and "Order 120", for addresses at one domain, and for URLs at one origin.
func likeness(value string) string {
	if origin, err := outbound.ParseOrigin(strings.Trim(value, `"`)); err == nil {
		return origin
	}
	if _, domain, isAddress := strings.Cut(value, "@"); isAddress && !strings.ContainsAny(value, " ,") {
		return "@" + domain
	}
	return serial().ReplaceAllString(value, "#")
}

func (f *field) describe(numbers []int) (rank int, text string) {
	same, alike := f.classes(numbers, func(value string) string { return value }), f.classes(numbers, likeness)
	usual, rank := same[0].example, variedRank
	text = fmt.Sprintf("%d different values, like %s", len(same), shown(usual, ""))
	odd := slices.Concat(rare(same, len(numbers)), rare(alike, len(numbers)))
	switch {
	case len(same) == 1:
		return sharedRank, "all " + shown(usual, "")
	case len(same[0].calls) > len(numbers)/2:
		text, odd = fmt.Sprintf("%s in %d", shown(usual, ""), len(same[0].calls)), slices.Concat(same[1:], rare(alike, len(numbers)))
	case len(same) <= listed && len(odd) == 0:
		return mixedRank, rarest(same, usual)
	}
	if least, most, ok := f.span(); ok && len(same) > listed {
		text += fmt.Sprintf(" (all from %s to %s)", least, most)
	}
	if len(odd) > 0 {
		rank, text = oddRank, text+", BUT "+rarest(lastOfEach(odd), usual)
	}
	return rank, text
}

// rare returns the classes that are much smaller than the one that a typical call is in.
func rare(classes []*class, calls int) []*class {
	typical, seen := 0, 0
	for i, c := range classes {
		if seen < (calls+1)/2 {
			typical, seen = len(c.calls), seen+len(c.calls)
		} else if len(c.calls)*5 <= typical || typical > calls/2 {
			return classes[i:]
		}
	}
	return nil
}

// lastOfEach drops a class that is listed again later.
func lastOfEach(classes []*class) (kept []*class) {
	seen := map[string]bool{}
	for _, c := range slices.Backward(classes) {
		if !seen[c.example] {
			seen[c.example], kept = true, append(kept, c)
		}
	}
	slices.Reverse(kept)
	return kept
}

// rarest names the smallest classes, with the calls in them.
func rarest(classes []*class, usual string) string {
	var parts []string
	for _, c := range slices.Backward(classes[max(0, len(classes)-listed):]) {
		if len(c.calls) == 1 {
			parts = append(parts, fmt.Sprintf("%s in no. %d", shown(c.example, usual), c.calls[0]))
		} else {
			parts = append(parts, fmt.Sprintf("%s in %d", shown(c.example, usual), len(c.calls)))
		}
	}
	if left := len(classes) - listed; left > 0 {
		parts = append(parts, fmt.Sprintf("%d more values", left))
	}
	return strings.Join(parts, "; ")
}

// shown shortens a value. One that begins like the usual value is shown from where it differs.
func shown(value, usual string) string {
	const context = 20
	same := 0
	for same < min(len(value), len(usual)) && value[same] == usual[same] {
		same++
	}
	if value != usual && len(value) > valueBytes && same > context {
		value = "…" + strings.ToValidUTF8(value[same-context:], "")
	}
	return clip(toolsproxy.Visible(clip(value, 2*valueBytes)), valueBytes)
}

// span returns the least and the greatest of the values that are numbers, and whether most are.
func (f *field) span() (least, most string, ok bool) {
	var low, high float64
	count := 0
	for _, value := range f.values {
		n, err := strconv.ParseFloat(strings.Trim(value, `"`), 64)
		if err != nil || len(value) > valueBytes || math.IsNaN(n) {
			continue
		}
		if count == 0 || n < low {
			low, least = n, value
		}
		if count == 0 || n > high {
			high, most = n, value
		}
		count++
	}
	return least, most, count > len(f.values)/2
}
