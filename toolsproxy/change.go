package toolsproxy

import (
	"context"
	"time"
)

// A Change is one line in the record of who changed what. It holds no value.
type Change struct {
	At time.Time `json:"at"`
	// By is the actor's name, and Person the name of their [Actor.Holder].
	By     string `json:"by"`
	Person string `json:"person"`
	// Subject is "source", "rule", "secret", "login", "token", "script", "schedule", "person", "role" or "data".
	Subject string `json:"subject"`
	Name    string `json:"name"`
	// Action is a verb, such as "add" or "remove".
	Action string `json:"action"`
	Detail string `json:"detail,omitempty"`
}

type (
	changeKey struct{}
	authorKey struct{}
)

// Changing returns a context under which the store records a change in the same transaction
// as it makes it, so that neither is ever without the other. Use it for that one write only.
//
// Deprecated: for use inside dotcall only.
func (a Actor) Changing(ctx context.Context, change Change) context.Context {
	if author, ok := ctx.Value(authorKey{}).(Actor); ok {
		a = author
	}
	change.By, change.Person = a.Name, NameOf(a.Holder())
	return context.WithValue(ctx, changeKey{}, change)
}

// ChangeIn returns the change that [Actor.Changing] put in a context.
//
// Deprecated: for use inside dotcall only.
func ChangeIn(ctx context.Context) (change Change, found bool) {
	change, found = ctx.Value(changeKey{}).(Change)
	return change, found
}

// withAuthor names the script behind the changes that a built-in tool makes.
func (c *call) withAuthor(ctx context.Context) context.Context {
	author := Actor{Name: "a script of " + c.session.Caller.Name, Agent: &c.session.Caller}
	if c.asked {
		author.Name += ", approved by " + c.record.DecidedBy
	}
	return context.WithValue(ctx, authorKey{}, author)
}
