package policy

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/sources"
)

func TestPrecedence(t *testing.T) {
	rules := []Rule{
		{Pattern: "*", Action: Ask}, {Pattern: "shop", Action: Allow}, {Pattern: "shop.orders.*", Action: Ask}, {Pattern: "shop.orders.list", Action: Allow},
		{Pattern: "*.delete_*", Action: Deny}, {Pattern: "shop.orders.deleteAll", Action: Allow}, {Pattern: "crm.a*", Action: Allow}, {Pattern: "crm.*b", Action: Ask},
	}
	for id, want := range map[string]string{
		"other.a.b":             "*",
		"shopping.a.b":          "*",
		"shop.books.list":       "shop",
		"shop.orders.create":    "shop.orders.*",
		"shop.orders.list":      "shop.orders.list",
		"shop.orders.listAll":   "shop.orders.*",
		"shop.orders.deleteAll": "*.delete_*",
		"crm.ab":                "crm.*b",
	} {
		namespace, name, _ := strings.Cut(id, ".")
		if got := cmp.Or(NewSet(rules).Decide(Who{}, namespace, &sources.Tool{Name: name}, nil).Rule, &Rule{}); got.Pattern != want {
			t.Errorf("%s is decided by %q, want %q", id, got.Pattern, want)
		}
	}
}

func TestCheckRefusesWhatCouldMatchNothing(t *testing.T) {
	for _, rule := range []Rule{{Pattern: "", Action: "deny"}, {Pattern: "shop.", Action: "deny"}, {Pattern: "shop..x", Action: "deny"}, {Pattern: "shop/*", Action: "deny"}, {Pattern: "a b", Action: "deny"}, {Pattern: "tools.shop.a.b", Action: "deny"}, {Pattern: "shop", Action: "block"}} {
		if rule.Check() == nil {
			t.Errorf("%+v was accepted", rule)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("shop.*.get*", "shop.orders.getOne")
	f.Add("a*a*a", "aa.a")
	f.Add("*s", "shop.orders.list")
	f.Fuzz(func(t *testing.T, pattern, id string) {
		re, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `(\..*)?$`)
		if err != nil || strings.ContainsRune(pattern, '\uFFFD') {
			return
		}
		if got := Match(pattern, id); got != re.MatchString(id) {
			t.Errorf("Match(%q, %q) = %v", pattern, id, got)
		}
	})
}
