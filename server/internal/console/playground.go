package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

type playground struct {
	Code         string
	DryRun, Plan bool
	Run          *runView
}

// Rows is the height of the editor. It leaves room for a scroll bar.
func (p playground) Rows() int { return max(strings.Count(p.Code, "\n")+2, 9) }

// Lines are those of the script, numbered from 1.
func (p playground) Lines() []codeLine {
	failed := 0
	if p.Run != nil {
		failed = p.Run.FailedLine
	}
	var lines []codeLine
	for i, text := range strings.Split(strings.ReplaceAll(p.Code, "\r\n", "\n"), "\n") {
		lines = append(lines, codeLine{i + 1, text, i+1 == failed})
	}
	return lines
}

// Failing is the line that failed with those around it, if one did.
func (p playground) Failing() []codeLine {
	const around = 2
	lines := p.Lines()
	i := slices.IndexFunc(lines, func(line codeLine) bool { return line.Failed })
	if i < 0 || p.Code == "" { // a sensitive run has a line, but no code
		return nil
	}
	return lines[max(i-around, 0):min(i+around+1, len(lines))]
}

func (req *request) playground() (err error) {
	p := playground{Code: "// The body of an async function, as an agent would send it to execute.\nreturn await tools.search({});"}
	switch {
	case req.r.Method == http.MethodPost:
		p.Code, p.DryRun = req.r.PostForm.Get("code"), req.field("dryRun") != ""
		p.Plan = req.field("plan") != ""
	case req.query("run") != "":
		if p.Run, err = req.viewRun(req.query("run")); err != nil {
			return err
		}
		p.Code, p.DryRun, p.Plan = p.Run.Code, p.Run.DryRun && !p.Run.Plan, p.Run.Plan
	case req.query("tool") != "":
		if verdict, err := req.Proxy.Check(req.ctx, req.caller(), req.query("tool")); err == nil { // so a link can put only a real id in the editor
			p.Code = "return await tools." + verdict.ID + "({});"
		}
	}
	return req.show("playground", "Playground", p)
}

func (req *request) play() error {
	if req.field("code") == "" {
		return req.retry(errors.New("there is nothing to run: write a script first"), (*request).playground)
	}
	code := strings.ReplaceAll(req.r.PostForm.Get("code"), "\r\n", "\n")
	id, err := req.Runs.Start(req.ctx, runs.Request{Caller: req.caller(), Code: code, Wording: wording, DryRun: req.field("dryRun") != "", Plan: req.field("plan") != ""})
	if err != nil {
		return req.retry(err, (*request).playground)
	}
	// Most scripts are done by then, and the page follows the others.
	soon, cancel := context.WithTimeout(req.ctx, time.Second)
	defer cancel()
	if _, err := req.Runs.Await(soon, req.caller(), id, runs.Watch{Until: runs.AnyPending}); err != nil {
		return err
	}
	return req.redirect("/playground?run=" + id)
}
