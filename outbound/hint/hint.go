// Package hint lets an error say what would mend it, as a code and its facts.
//
// The step to take differs by reader: a command in a terminal, a page in the
// console, a request to a person for an agent. So the code that fails names no
// flag or command, and each front has a [Wording] for its own reader.
package hint

import "strings"

// A Code names a step that a person can take.
type Code string

// The codes, with what a hint's Name is for each.
const (
	RaiseLimit    Code = "raise limit"   // the limit, as in a LimitError
	RaiseAtOnce   Code = "raise at once" // the source
	AllowOrigin   Code = "allow origin"
	AllowWrites   Code = "allow writes"
	AskElsewhere  Code = "ask elsewhere"
	SetSecret     Code = "set secret" // the secret, if it is known; Origin is where it must go
	LogIn         Code = "log in"     // the source
	Connect       Code = "connect"    // the source, which Caller connects at URL if that is set, with Secret if it takes a key
	Authenticate  Code = "authenticate"
	SetOAuth      Code = "set OAuth client"
	SetDeviceURL  Code = "set device URL"   // the source
	LogInByDevice Code = "log in by device" // the source
	SetBaseURL    Code = "set base URL"
	SetHeader     Code = "set header"
	PickKind      Code = "pick kind"
	UseHTTPKind   Code = "use the http kind"
	AddSource     Code = "add source"
	ImportServers Code = "import servers"
	RefreshSource Code = "refresh source" // the source
	ShowSource    Code = "show source"    // the source
	ShowRun       Code = "show run"       // the run
	ContinueRun   Code = "continue run"   // the run
	UsePlan       Code = "use plan"
	RevokeToken   Code = "revoke token" // the token
	List          Code = "list"         // source, secret, policy, token, runs or approvals
	ReplaceData   Code = "replace data"
	PickData      Code = "pick data" // data or database
)

// A Hint is a step and its facts. The zero Hint is none.
type Hint struct {
	Code         Code
	Name, Origin string
	// These are for [Connect].
	URL, Caller, Secret string
}

// With gives an error a hint.
func With(err error, code Code, name string) error { return Hint{Code: code, Name: name}.On(err) }

// On gives an error this hint.
func (h Hint) On(err error) error { return hinted{err, h} }

type hinted struct {
	error
	hint Hint
}

func (h hinted) Unwrap() error  { return h.error }
func (h hinted) NextStep() Hint { return h.hint }

// Of returns the hint of an error itself, and not those of the errors that it wraps.
func Of(err error) Hint {
	switch err := err.(type) { //nolint:errorlint // the caller walks the tree
	case interface{ NextStep() Hint }:
		return err.NextStep()
	case interface{ LimitName() string }: // the sandbox doesn't know this package
		return Hint{Code: RaiseLimit, Name: err.LimitName()}
	}
	return Hint{}
}

// A Wording puts a hint into a sentence, or returns "" if its reader can do nothing with it.
type Wording func(Hint) string

// Explain returns an error's text, with the next step after each cause that has one.
func (w Wording) Explain(err error) string { return w.AddSteps(err.Error(), err) }

// AddSteps is [Wording.Explain] for a text that was made from the error.
func (w Wording) AddSteps(text string, err error) string {
	switch wrapper := err.(type) { //nolint:errorlint // it visits every error in the tree
	case nil:
		return text
	case interface{ Unwrap() error }:
		text = w.AddSteps(text, wrapper.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range wrapper.Unwrap() {
			text = w.AddSteps(text, cause)
		}
	}
	// The step ends the line on which its cause ends.
	_, after, _ := strings.Cut(text, err.Error())
	end := len(text) - len(after) + strings.IndexByte(after+"\n", '\n')
	return w.Append(text[:end], Of(err)) + text[end:]
}

// Append adds a hint's sentence to a text, unless the text has it already.
func (w Wording) Append(text string, h Hint) string {
	if w == nil || h.Code == "" || strings.Contains(text, w(h)) {
		return text
	}
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return text + " " + w(h)
}
