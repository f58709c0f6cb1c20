package policy

import (
	"regexp"
	"strings"
	"testing"
)

func TestPrecedence(t *testing.T) {
	rules := []Rule{
		{"*", Ask}, {"shop", Allow}, {"shop.orders.*", Ask}, {"shop.orders.list", Allow},
		{"*.delete_*", Deny}, {"shop.orders.deleteAll", Allow}, {"crm.a*", Allow}, {"crm.*b", Ask},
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
		if got, _ := Decide(rules, id); got.Pattern != want {
			t.Errorf("%s is decided by %q, want %q", id, got.Pattern, want)
		}
	}
}

func TestCheckRefusesWhatCouldMatchNothing(t *testing.T) {
	for _, rule := range []Rule{{"", "deny"}, {"shop.", "deny"}, {"shop..x", "deny"}, {"shop/*", "deny"}, {"a b", "deny"}, {"tools.shop.a.b", "deny"}, {"shop", "block"}} {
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
