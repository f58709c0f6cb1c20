package search_test

import (
	"slices"
	"testing"

	"github.com/dotcall/dotcall/toolsproxy/internal/search"
)

const deskTools = `
cases.list      GET    /cases                 List cases
cases.create    POST   /cases                 Create a case
cases.update    PATCH  /cases/{id}            Update a case
cases.rename    PATCH  /cases/{id}/title      Update a case title
cases.delete    DELETE /cases/{id}            Delete a case
cases.assign    POST   /cases/{id}/assignees  Add assignees to a case
cases.release   DELETE /cases/{id}/assignees  Remove assignees from a case
notes.create    POST   /cases/{id}/notes      Create a note
notes.delete    DELETE /cases/{id}/notes/{n}  Delete a note
alarms.on       PUT    /alarms                Enable alarms
alarms.off      DELETE /alarms                Disable alarms
mail.trash      POST   /mail/{id}/trash       Moves a letter aside
mail.send       POST   /mail                  Send mail, such as a letter to a client
jobs.cancel     POST   /jobs/{id}/cancel      Cancel a job
jobs.create     POST   /jobs                  Create a job
kv.put          POST   /kv/data/{path}        Configure the data at a location in the vault
kv.destroy      POST   /kv/secrets/{path}     Permanently removes a kv secret
box.delete      DELETE /box/{name}            Write, read and delete parcels
box.read        GET    /box/{name}            Write, read and delete parcels
box.write       POST   /box/{name}            Write, read and delete parcels
rules.delete    DELETE /rules/{name}          Manage rules
rules.read      GET    /rules/{name}          Manage rules
keys.delete     DELETE /keys/{id}             Delete a key
keys.purge      POST   /keys/purge            Purge keys`

func desk(states map[string][]string) []*search.Index {
	tools := toolsIn(deskTools)
	for i := range tools {
		tools[i].Text.States = states[tools[i].Name]
	}
	return []*search.Index{search.NewIndex("desk", "", tools)}
}

func wantFirst(t *testing.T, indexes []*search.Index, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if ids, _ := find(indexes, search.Query{Text: text, Limit: 3}); len(ids) == 0 || ids[0] != "desk."+want {
			t.Errorf("%q: got %v, want %s first", text, ids, want)
		}
	}
}

// These tools have no states, like those that an earlier release stored.
func TestDestroysOnlyWhenAsked(t *testing.T) {
	wantFirst(t, desk(nil), map[string]string{
		"close a case": "cases.update", "deactivate a case": "cases.update", "leave a note": "notes.create",
		"close a case without deleting it": "cases.update", "close a case, don't delete it": "cases.update",
		"write a kv secret": "kv.put", "a letter": "mail.send", "write a parcel": "box.write", "manage rules": "rules.read",

		"delete a case": "cases.delete", "case deletion": "cases.delete", "get rid of a case": "cases.delete",
		"this case is spam so please erase it": "cases.delete", "trash a letter": "mail.trash",
		"disable alarms": "alarms.off", "turn off alarms": "alarms.off", "abort a job": "jobs.cancel",
		"unassign a case": "cases.release", "DELETE /cases/7": "cases.delete", "desk.kv.destroy": "kv.destroy",
	})
	if ids, _ := find(desk(nil), search.Query{Text: "unarchive a case", Limit: 20}); slices.Index(ids, "desk.cases.delete") < 1 {
		t.Errorf("got %v, want the delete among the later hits", ids)
	}
}

func TestOnlyDestructiveHits(t *testing.T) {
	for q, want := range map[*search.Query]int{
		{Text: "renew a key"}: 0, {Text: "keys"}: 2, {Text: "renew a key", Method: "DELETE"}: 1,
	} {
		if _, total := find(desk(nil), *q); total != want {
			t.Errorf("%+v: %d hits, want %d", *q, total, want)
		}
	}
}

func TestChangeOfState(t *testing.T) {
	wantFirst(t, desk(map[string][]string{
		"cases.rename": {"open", "resolved", "is_archived", "enabled", "private"},
		"cases.create": {"open", "resolved"},
		"cases.update": {"resolve_on_reply"},
	}), map[string]string{
		"resolve a case": "cases.rename", "resolve case": "cases.rename", "reopen a case": "cases.rename", "disable a case": "cases.rename",
		"archive a case": "cases.rename", "unarchive a case": "cases.rename", "mark a case as resolved": "cases.rename",
		"make a case private": "cases.rename",
		"update a case":       "cases.update", "list resolved cases": "cases.list", "open a case": "cases.create",
	})
	wantFirst(t, desk(map[string][]string{"cases.rename": {"state"}}), map[string]string{"close a case": "cases.rename"})
}
