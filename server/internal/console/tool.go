package console

import (
	"net/http"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

type toolView struct {
	toolsproxy.Item
	Source  string
	Verdict toolsproxy.Verdict
	// IsType says that the id is that of a named type. Whole says that nothing is cut from Types.
	IsType, Whole bool
	// IsCut says that an agent gets less than all. CutTypes are the ids that it is told to ask for.
	IsCut    bool
	CutTypes []string
}

func (req *request) tool() (err error) {
	view := toolView{Item: toolsproxy.Item{ID: req.r.PathValue("id")}, Whole: req.query("types") == "whole"}
	view.Source, _, _ = strings.Cut(view.ID, ".")
	view.Verdict, err = req.Proxy.Check(req.ctx, req.caller(), view.ID)
	if view.IsType = err != nil; view.IsType && toolsproxy.Classify(err).Name != sources.ToolNotFoundError {
		return err
	}
	if view.IsType || view.Verdict.Action != toolsproxy.Deny {
		found, searchErr := req.Runs.Search(req.ctx, req.caller(), toolsproxy.Search{IDs: []string{view.ID}})
		if searchErr != nil && view.IsType {
			return refuse(http.StatusNotFound, err.Error())
		} else if searchErr != nil {
			return searchErr
		}
		view.Item = found.Items[0]
		view.IsCut, view.CutTypes = view.Cuts()
	}
	if view.Whole && view.Types != "" {
		if view.Types, err = req.Proxy.WholeTypes(req.ctx, req.caller(), view.ID); err != nil {
			return err
		}
	}
	return req.show("tool", view.ID, view)
}
