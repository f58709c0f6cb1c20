package console

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

type scriptList struct {
	Scripts   []toolsproxy.Script
	Schedules []admin.Schedule
}

func (req *request) scripts() (err error) {
	var list scriptList
	if list.Scripts, err = req.admin.Scripts(req.ctx); err != nil {
		return err
	}
	if list.Schedules, err = req.admin.Schedules(req.ctx); err != nil {
		return err
	}
	return req.show("scripts", "Scripts", list)
}

type scriptPage struct {
	toolsproxy.Script
	Versions []toolsproxy.Script
}

// script shows the version in the address, as in /scripts/report@3, or else the last.
func (req *request) script() error {
	title := req.r.PathValue("title")
	name, _, hasVersion := strings.Cut(title, "@")
	versions, err := req.admin.ScriptVersions(req.ctx, name)
	if err != nil && !errors.Is(err, admin.ErrNotFound) {
		return err
	}
	for i, s := range versions {
		if s.Title() == title || !hasVersion && i == len(versions)-1 {
			return req.show("script", s.Title(), scriptPage{s, versions})
		}
	}
	return refuse(http.StatusNotFound, "There is no such script or version.")
}

func (req *request) saveRun() error {
	script := toolsproxy.Script{Name: req.field("name"), Description: req.field("description")}
	for line := range strings.Lines(req.field("allow")) {
		if line = strings.TrimSpace(line); line != "" {
			script.Allow = append(script.Allow, line)
		}
	}
	if text := req.field("maxWrites"); text != "" {
		if script.MaxWrites, _ = strconv.Atoi(text); script.MaxWrites < 1 {
			return req.retry(errors.New("the most writes must be a whole number from 1 up"), (*request).run)
		}
	}
	done, err := req.admin.SaveRun(req.ctx, req.r.PathValue("id"), script)
	if err != nil {
		return req.retry(err, (*request).run)
	}
	return req.doneWith("/scripts", report{Text: "Saved `" + done.ID + "`.", Warnings: done.Warnings})
}

func (req *request) removeScript() error {
	if err := req.admin.RemoveScript(req.ctx, req.field("which")); err != nil {
		return req.retry(err, (*request).scripts)
	}
	return req.done("/scripts", "Removed the script `%s`.", req.field("which"))
}

func (req *request) addSchedule() error {
	s := admin.Schedule{Name: req.field("name"), Script: req.field("script"), Cron: req.field("cron"), Timezone: req.field("timezone"), Input: []byte(req.field("input"))}
	s, err := req.admin.AddSchedule(req.ctx, s)
	if err != nil {
		return req.retry(err, (*request).scripts)
	}
	return req.done("/scripts", "Saved the schedule `%s`. It runs as you.", s.Name)
}

func (req *request) changeSchedule() (err error) {
	name, past := req.r.PathValue("name"), ""
	switch req.field("do") {
	case "run":
		var started admin.Schedule
		if started, err = req.admin.RunSchedule(req.ctx, name); err == nil {
			return req.redirect("/runs/" + started.Last.ID)
		}
	case "pause":
		past, err = "Paused", req.admin.PauseSchedule(req.ctx, name, true)
	case "resume":
		past, err = "Resumed", req.admin.PauseSchedule(req.ctx, name, false)
	case "remove":
		past, err = "Removed", req.admin.RemoveSchedule(req.ctx, name)
	default:
		err = errors.New("nothing was changed: use one of the schedule's buttons")
	}
	if err != nil {
		return req.retry(err, (*request).scripts)
	}
	return req.done("/scripts", "%s the schedule `%s`.", past, name)
}
