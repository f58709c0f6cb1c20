package sources

import (
	"encoding/json"
	"fmt"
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

	Suggestions []string          `json:"suggestions,omitzero"`
	Signature   string            `json:"signature,omitempty"`
	Status      int               `json:"status,omitempty"`
	Headers     map[string]string `json:"headers,omitzero"`
	Body        json.RawMessage   `json:"body,omitempty"`
	Details     json.RawMessage   `json:"details,omitempty"`
	Limit       string            `json:"limit,omitempty"`
	// MayHaveArrived says that the request got no answer but may have taken effect.
	MayHaveArrived bool `json:"mayHaveArrived,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error with a name and a formatted message.
func Errorf(name ErrorName, format string, args ...any) *Error {
	return &Error{Name: name, Message: fmt.Sprintf(format, args...)}
}
