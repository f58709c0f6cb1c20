// Package saved says what a saved script is: its code, the schema of its input, and its grant.
package saved

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

const (
	// Group starts the name of each one's tool.
	Group = "saved."
	// MaxDepth is how deeply saved scripts may call each other.
	MaxDepth = 8
	// MaxCode is small, since every process keeps every script in memory.
	MaxCode = 256 << 10

	maxDescription, maxSchema, maxAllow = 2000, 64 << 10, 100
)

// A Script is one version of a saved script.
type Script struct {
	Name        string `json:"name"`
	Version     int    `json:"version"`
	Description string `json:"description"`
	Code        string `json:"code,omitempty"`
	// Input is a JSON Schema, or nil.
	Input json.RawMessage `json:"input,omitempty"`
	// Allow lists the calls that need no approval, each as "PATTERN" or "PATTERN when CONDITION".
	Allow []string `json:"allow,omitempty"`
	// MaxWrites, unless it is 0, is how many writes Allow covers in one run.
	MaxWrites int       `json:"maxWrites,omitempty"`
	By        string    `json:"by"`
	Saved     time.Time `json:"saved"`
	// Person is the id of the person whose script it is. It is empty if the owner saved it, or anyone who may save rules.
	Person string `json:"person,omitempty"`
}

// Tidy returns the script as it is stored, or what is wrong with it. It doesn't read the code.
func (s Script) Tidy() (Script, error) {
	if err := CheckName(s.Name, "a script"); err != nil {
		return s, err
	}
	s.Description = strings.TrimSpace(s.Description)
	switch {
	case strings.Contains(s.Name, "-") || s.Name == "then" || s.Name == "toJSON":
		return s, fmt.Errorf("%q can't name a script, since it couldn't follow a dot in JavaScript. Write it like fileIssues or file_issues", s.Name)
	case s.Name == "addSource":
		return s, errors.New("addSource is a name that dotcall keeps for itself. Pick another")
	case strings.TrimSpace(s.Code) == "":
		return s, errors.New("the script has no code")
	case len(s.Code) > MaxCode:
		return s, fmt.Errorf("the code has %d bytes, and a saved script may have %d. Pass large data as its input", len(s.Code), MaxCode)
	case strings.ContainsRune(s.Code, 0):
		return s, errors.New(`the code holds a NUL character. Write it as \0`)
	case len(s.Description) > maxDescription || len(s.Input) > maxSchema || len(s.Allow) > maxAllow:
		return s, fmt.Errorf("a script may have %d bytes of description, %d of input schema and %d patterns in allow", maxDescription, maxSchema, maxAllow)
	case s.MaxWrites < 0 || s.MaxWrites > 0 && len(s.Allow) == 0:
		return s, errors.New("the most writes must be 1 or more, and needs a pattern to allow")
	}
	if s.Input != nil {
		schema, err := sources.ParseValue(s.Input)
		if err != nil {
			return s, fmt.Errorf("the input schema is not JSON: %w", err)
		}
		s.Input = schema.JSON()
		if _, err := ReadInput(s.Input); err != nil {
			return s, err
		}
	}
	s.Allow = slices.Clone(s.Allow)
	for i, rule := range s.Grant() {
		if s.Allow[i] = rule.Name(); rule.Check() != nil {
			return s, fmt.Errorf("in what the script is allowed, %w", rule.Check())
		}
	}
	return s, nil
}

// CheckName checks the name of a script or a schedule.
func CheckName(name, of string) error {
	if ok, _ := regexp.MatchString(`^[A-Za-z][\w-]{0,63}$`, name); !ok { // the pattern is valid
		return fmt.Errorf("%.80q can't name %s: use up to 64 letters, digits and _, and start with a letter", name, of)
	}
	return nil
}

// Grant returns what the script is allowed, as rules. An entry with more than a pattern and a condition gives one that fails its check.
func (s Script) Grant() (rules []policy.Rule) {
	for _, entry := range s.Allow {
		pattern, when, _ := strings.Cut(strings.TrimSpace(entry), " when ")
		rules = append(rules, policy.Rule{Pattern: strings.TrimSpace(pattern), When: strings.TrimSpace(when), Action: policy.Allow})
	}
	return rules
}

// GrantText says in words what the script is allowed.
func (s Script) GrantText() string {
	switch text := strings.Join(s.Allow, "; "); {
	case text == "":
		return "none"
	case s.MaxWrites > 0:
		return fmt.Sprintf("%s; at most %d writes in a run", text, s.MaxWrites)
	default:
		return text
	}
}

// Digest is the same for versions that do the same. The schema counts, since it bounds what the code is given.
func (s Script) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %s%s", len(s.Code), s.Code, s.Input)))
}

// Title names the version, as in fileIssues@3.
func (s Script) Title() string { return fmt.Sprintf("%s@%d", s.Name, s.Version) }

// Label marks the calls that the version makes.
func (s Script) Label() string { return s.Title() + "#" + s.Digest() }

// ParseLabel undoes [Script.Label].
func ParseLabel(label string) (name, title, digest string) {
	title, digest, _ = strings.Cut(label, "#")
	name, _, _ = strings.Cut(title, "@")
	return name, title, digest
}

// Same reports whether saving one over the other would change nothing.
func (s Script) Same(other Script) bool {
	return s.Digest() == other.Digest() && s.Description == other.Description && slices.Equal(s.Allow, other.Allow) && s.MaxWrites == other.MaxWrites
}
