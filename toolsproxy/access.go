package toolsproxy

import (
	"cmp"
	"strings"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

type (
	// A Rule gives an action to the ids that match a pattern.
	Rule = policy.Rule
	// An Action is what policy does to a call.
	Action = policy.Action
)

// The actions.
const (
	Allow = policy.Allow
	Ask   = policy.Ask
	Deny  = policy.Deny
)

// A Caller is who a run belongs to.
type Caller struct {
	Name string
	// ID stays with one caller for good, while a name can pass to another. It defaults to the name.
	ID string
	// Since is when the caller got its name. It tells whose the runs are that were stored without an id.
	Since time.Time
	// Expires, if set, is when the caller's token ends. A run that was paused doesn't go on after it.
	Expires time.Time
	// Person is the id of the person for whom it acts, if it is a person or belongs to one.
	Person string
	// NamedByMember says that someone who is no admin chose its name, so no condition on that name lets it through.
	NamedByMember bool
	Scope
}

// Owner is the id of whoever has the server's machine. It is also the name of the caller on stdio and at the command line.
const Owner = "local"

// Holder returns whose credentials the caller uses, and whose its runs are: its person's, or else its own.
func (c Caller) Holder() string { return cmp.Or(c.Person, c.Key()) }

func (c Caller) who() policy.Who {
	return policy.Who{Name: c.Name, Person: NameOf(c.Person), NamedByMember: c.NamedByMember}
}

// NameOf returns the name in a caller's or a person's id. Only that of a token has more to it.
func NameOf(id string) string {
	if name, _, _ := strings.Cut(id, "#"); strings.HasPrefix(id, "token:") {
		return name
	}
	return id
}

// Key returns the caller's id.
func (c Caller) Key() string { return cmp.Or(c.ID, c.Name) }

// A Scope narrows what policy lets a caller do. It never widens it.
type Scope struct {
	// Patterns are the ids that the caller may use. Empty means all.
	Patterns []string `json:"patterns,omitempty"`
	// When, if set, is a condition that each call to a source must meet.
	When       string `json:"when,omitempty"`
	ReadOnly   bool   `json:"readOnly,omitempty"`
	AddSources bool   `json:"addSources,omitempty"`
	// SaveRules lets the answer "always" to a question save an allow rule for everyone.
	SaveRules bool `json:"saveRules,omitempty"`
}

// Unrestricted returns a caller that only policy limits.
func Unrestricted(name string) Caller {
	return Caller{Name: name, Scope: Scope{AddSources: true, SaveRules: true}}
}
