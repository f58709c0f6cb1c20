package toolsproxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dotcall/dotcall/outbound/hint"
)

// A Role says what a person may do. Each may do all that the ones before it may.
type Role string

// The roles.
const (
	MemberRole   Role = "member"   // sees and decides their own runs, and manages their own connections, tokens and schedules
	ApproverRole Role = "approver" // sees and decides anyone's runs
	AdminRole    Role = "admin"    // changes sources, policy, secrets and roles
)

// Covers reports whether a role may do all that another may. An unknown one covers nothing.
func (r Role) Covers(other Role) bool {
	order := []Role{MemberRole, ApproverRole, AdminRole}
	return slices.Index(order, r) >= max(slices.Index(order, other), 0)
}

// An Actor is who decides an approval or changes a setting. A front says who
// that is, and runs and admin check what they may do. With neither Agent nor Person, it is the owner.
type Actor struct {
	// Name goes in the journal, such as "ann at the command line".
	Name string
	// Local says that they have the server's own machine, so they may name its files, programs and variables.
	Local bool
	// Agent is set when the MCP client of a caller speaks. It may decide only
	// that caller's approvals, within its scope, and may change no setting.
	Agent *Caller
	// Person is set, with Role, for someone who has signed in. It is the caller of the scripts that they run.
	Person *Caller
	Role   Role
	// Wording words the next step in the warnings that they get.
	Wording hint.Wording
}

// Is reports whether the actor has a role, or a higher one. The owner has all, and an agent none.
func (a Actor) Is(role Role) bool { return a.Agent == nil && (a.Person == nil || a.Role.Covers(role)) }

// Holder returns the [Caller.Holder] of what is the actor's own.
func (a Actor) Holder() string {
	if caller := cmp.Or(a.Agent, a.Person); caller != nil {
		return caller.Holder()
	}
	return Owner
}

// MaySaveRules reports whether the actor's "always" saves a rule for everyone.
func (a Actor) MaySaveRules() bool { return a.Is(AdminRole) || a.Agent != nil && a.Agent.SaveRules }

// ErrForbidden is in the error for what a person's role doesn't allow.
var ErrForbidden = errors.New("not allowed")

// Forbidden returns an error that says why, and holds [ErrForbidden].
//
// Deprecated: for use inside dotcall only.
func Forbidden(format string, args ...any) error { return forbidden(fmt.Sprintf(format, args...)) }

type forbidden string

func (f forbidden) Error() string { return string(f) }
func (forbidden) Unwrap() error   { return ErrForbidden }
