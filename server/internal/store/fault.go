package store

import (
	"errors"
	"fmt"

	"github.com/dotcall/dotcall/outbound/hint"
)

// A Fault is trouble with the database or its folder that a person can mend.
// Its text names the cause, and any step that is the same for every reader.
type Fault struct {
	// Summary has no path, name or address, so anyone may read it.
	Summary string
	text    string
	cause   error // SQLite's own error, if there is one
}

func (f *Fault) Error() string { return f.text }
func (f *Fault) Unwrap() error { return f.cause }

// The summaries.
const (
	diskFull  = "the database's disk is full"
	dataGone  = "the data was deleted or replaced"
	readOnly  = "the database is read-only"
	lockHeld  = "another process holds a lock on the database"
	corrupted = "the database is damaged"
	noAnswer  = "the database doesn't answer"
	noWrites  = "the database takes no writes"
)

func faultf(summary, format string, args ...any) error {
	return &Fault{Summary: summary, text: fmt.Sprintf(format, args...)}
}

// summaryOf returns "" for an error that is no fault.
func summaryOf(err error) string {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault.Summary
	}
	return ""
}

// damageFault is for a database of either engine in which something was found.
func damageFault(found string) error {
	return hint.With(faultf(corrupted, "the database is damaged: %s. Stop dotcall, and check the disk", found), hint.RestoreBackup, "")
}
