package console

import (
	"mime"
	"net/http"
	"strconv"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// filesOf finds none for a sensitive or a deleted run, whose report has no result.
func filesOf(report *runs.Report) []runs.File {
	if report.Whole == nil {
		return nil
	}
	return runs.Files(report.Whole.Blobs)
}

// download sends one file of a run's result.
func (req *request) download() error {
	report, err := req.journal.Report(req.ctx, req.r.PathValue("id"))
	if err != nil {
		return err
	}
	files := filesOf(report)
	index, err := strconv.Atoi(req.r.PathValue("index"))
	if err != nil || index < 0 || index >= len(files) {
		return refuse(http.StatusNotFound, "The journal has no such file for this run.")
	}
	file, h := files[index], req.w.Header()
	// Under its own type, a script's file could be loaded as the console's own script or style.
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	h.Set("Content-Length", strconv.Itoa(len(file.Data)))
	_, _ = req.w.Write(file.Data) // the browser has gone
	return nil
}
