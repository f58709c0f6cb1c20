package console

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

type peopleView struct {
	People []admin.Person
	// Invitation is a link that was just made. It is in this one response and nowhere else.
	Invitation string
	HasIssuer  bool
}

func (req *request) people() error { return req.showPeople("") }

func (req *request) showPeople(invitation string) error {
	people, err := req.admin.People(req.ctx)
	if err != nil {
		return err
	}
	return req.show("people", "People", peopleView{people, invitation, req.Issuer != nil})
}

func (req *request) changePerson() (err error) {
	name, notice := req.field("name"), ""
	switch req.field("do") {
	case "invite":
		return req.invite(name)
	case "role":
		notice, err = "Saved the role of `%s`.", req.admin.SetRole(req.ctx, name, toolsproxy.Role(req.field("role")))
	case "remove":
		notice, err = "Removed `%s`, with their tokens and credentials. Their schedules are paused.", req.admin.RemovePerson(req.ctx, name)
	default:
		err = errors.New("nothing was changed: use one of the page's buttons")
	}
	if err != nil {
		return req.retry(err, (*request).people)
	}
	return req.done("/people", notice, name)
}

func (req *request) invite(name string) error {
	id, err := req.admin.Invite(req.ctx, name)
	if role := toolsproxy.Role(req.field("role")); err == nil && role != "" {
		err = req.admin.SetRole(req.ctx, name, role)
	}
	if err != nil {
		return req.retry(err, (*request).people)
	}
	link, err := Link(req.ctx, req.Store, req.origin(), toolsproxy.NameOf(id), id)
	if err != nil {
		return err
	}
	req.r.PostForm = nil // so that the form is empty again
	return req.showPeople(link)
}

const changesPerPage = 100

type changeList struct {
	Changes []toolsproxy.Change
	Older   string
}

func (req *request) changes() (err error) {
	var list changeList
	filter := admin.ChangeFilter{Limit: changesPerPage + 1}
	if before, err := strconv.ParseInt(req.query("before"), 10, 64); err == nil {
		filter.Before = time.UnixMicro(before)
	}
	if list.Changes, err = req.admin.Changes(req.ctx, filter); err != nil {
		return err
	}
	if len(list.Changes) > changesPerPage {
		list.Changes = list.Changes[:changesPerPage]
		list.Older = req.linkWith("before", fmt.Sprint(list.Changes[changesPerPage-1].At.UnixMicro()))
	}
	return req.show("changes", "Changes", list)
}

func (req *request) exportChanges() error {
	changes, err := req.admin.Changes(req.ctx, admin.ChangeFilter{})
	if err != nil {
		return err
	}
	req.w.Header().Set("Content-Disposition", `attachment; filename="dotcall-changes.json"`)
	return req.sendJSON(changes)
}
