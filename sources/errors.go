package sources

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/dotcall/dotcall/outbound/hint"
)

// An ErrorName is the name of an error in a script.
type ErrorName string

// The errors that a call can throw.
const (
	ToolNotFoundError ErrorName = "ToolNotFoundError"
	ArgumentError     ErrorName = "ArgumentError"
	HTTPError         ErrorName = "HttpError"
	ToolError         ErrorName = "ToolError"
	NetworkError      ErrorName = "NetworkError"
	DeniedError       ErrorName = "DeniedError"
	AuthError         ErrorName = "AuthError"
	SourceError       ErrorName = "SourceError"
	LimitError        ErrorName = "LimitError"
	InterruptedError  ErrorName = "InterruptedError"
)

// An Error is a failure as a script sees it. The fields with JSON names become its properties.
type Error struct {
	Name    ErrorName `json:"-"`
	Message string    `json:"-"`
	Hint    hint.Hint `json:"-"`

	Suggestions []string          `json:"suggestions,omitzero"`
	Signature   string            `json:"signature,omitempty"`
	Status      int               `json:"status,omitempty"`
	Headers     map[string]string `json:"headers,omitzero"`
	Body        json.RawMessage   `json:"body,omitempty"`
	Details     json.RawMessage   `json:"details,omitempty"`
	Limit       string            `json:"limit,omitempty"`
	// ConnectURL is where the caller gives a source their own credentials.
	ConnectURL string `json:"connectUrl,omitempty"`
	// MayHaveArrived says that the request got no answer but may have taken effect.
	MayHaveArrived bool `json:"mayHaveArrived,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// With gives the error a hint, and returns it.
func (e *Error) With(code hint.Code, name string) *Error {
	e.Hint = hint.Hint{Code: code, Name: name}
	return e
}

// NextStep returns the error's hint. For a limit, that is to raise it.
func (e *Error) NextStep() hint.Hint {
	return cmp.Or(e.Hint, hint.Hint{Code: hint.RaiseLimit, Name: e.Limit})
}

// Errorf returns an error with a name and a formatted message.
func Errorf(name ErrorName, format string, args ...any) *Error {
	return &Error{Name: name, Message: fmt.Sprintf(format, args...)}
}
