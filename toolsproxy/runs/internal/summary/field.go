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

	"github.com/dotcall/dotcall/toolsproxy"
)

const (
	valueBytes = 70
	// listed is how many values of a field are named.
	listed = 4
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

// likeness is the same for "Issue 7" and "Issue 120", and for addresses at one domain.
func likeness(value string) string {
	if _, domain, isAddress := strings.Cut(value, "@"); isAddress && !strings.ContainsAny(value, " ,") {
		return "@" + domain
	}
	return serial().ReplaceAllString(value, "#")
}

func (f *field) describe(numbers []int) (rank int, text string) {
	same := f.classes(numbers, func(value string) string { return value })
	isMost := func(c *class) bool { return len(c.calls) > len(numbers)/2 }
	switch {
	case len(same) == 1:
		return sharedRank, "all " + shown(same[0].example, "")
	case isMost(same[0]):
		return oddRank, fmt.Sprintf("%s in %d, BUT %s", shown(same[0].example, ""), len(same[0].calls), rarest(same[1:], same[0].example))
	case len(same) <= listed:
		return mixedRank, rarest(same, same[0].example)
	}
	text = fmt.Sprintf("%d different values, like %s", len(same), shown(same[0].example, ""))
	if least, most, ok := f.span(); ok {
		text = fmt.Sprintf("%d different values, from %s to %s", len(same), least, most)
	}
	if alike := f.classes(numbers, likeness); len(alike) > 1 && isMost(alike[0]) {
		return oddRank, text + ", BUT " + rarest(alike[1:], alike[0].example)
	}
	// Among a few values that are common, one that is rare stands out too.
	if last := same[len(same)-1]; len(last.calls)*5 <= len(same[len(same)/2].calls) {
		return oddRank, text + ", BUT " + rarest([]*class{last}, same[0].example)
	}
	return variedRank, text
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
