package server

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/server/internal/store"
)

// ready tells anyone the kind of trouble. The details go to the log, once for each kind.
func (s *Server) ready(c echo.Context) error {
	answer, err := "ok", s.store.Health()
	if err == nil {
		err = s.runs.JournalError()
	}
	if fault, ok := errors.AsType[*store.Fault](err); ok {
		answer = fault.Summary
	} else if err != nil {
		answer = "the journal can't be stored"
	}
	last := s.readiness.Swap(&answer)
	changed := last == nil && err != nil || last != nil && *last != answer
	if err != nil {
		if changed {
			s.opts.Logger.Warn("not ready", "error", hint.Wording(ForCommandLine).Explain(err))
		}
		return c.String(http.StatusServiceUnavailable, answer+"\n")
	}
	if changed {
		s.opts.Logger.Info("ready again")
	}
	return c.String(http.StatusOK, answer+"\n")
}
