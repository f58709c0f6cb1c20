package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const (
	filePrefix = "dotcall://files/"
	// linkProtocol is the first protocol version with resource links. An older client rejects a reply that has one.
	linkProtocol = "2025-06-18"
	// maxLinks keeps a reply short. The files past it can be read all the same.
	maxLinks = 20
	// maxFile, in base64, stays under the 10 MiB at which a client hangs up.
	maxFile = 7 << 20
)

func fileURI(runID string, index int) string { return filePrefix + runID + "/" + strconv.Itoa(index) }

// linksTo returns a link to each of a run's first files, if the client knows links.
func linksTo(req *mcp.CallToolRequest, run *runs.Run) (links []mcp.Content) {
	if req.ProtocolVersion() < linkProtocol {
		return nil
	}
	for i, file := range runs.Files(run.Blobs[:min(len(run.Blobs), maxLinks)]) {
		links = append(links, &mcp.ResourceLink{URI: fileURI(run.RunID, i), Name: file.Name, MIMEType: file.Type, Size: new(int64(len(file.Data)))})
	}
	return links
}

// noteOnFiles gives the files' URIs to a model that sees no links. It leaves out
// their names, which an API may have chosen and which must not read as dotcall's advice.
func noteOnFiles(run *runs.Run) string {
	count := len(run.Blobs)
	uris := make([]string, min(count, maxLinks))
	for i := range uris {
		uris[i] = fileURI(run.RunID, i)
	}
	switch {
	case count == 0:
		return ""
	case count == 1:
		return " The result's file is the resource " + uris[0] + "."
	case count > maxLinks:
		uris = append(uris, "and so on up to "+fileURI(run.RunID, count-1))
	}
	return fmt.Sprintf(" The result's %d files are, in order, the resources %s.", count, strings.Join(uris, ", "))
}

// readFile answers for another caller's run as for one that doesn't exist.
func (s *Server) readFile(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	caller, err := callerOf(req)
	if err != nil {
		return nil, err
	}
	uri := req.Params.URI
	runID, number, _ := strings.Cut(strings.TrimPrefix(uri, filePrefix), "/")
	index, err := strconv.Atoi(number)
	if err != nil || index < 0 {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	value, err := s.opts.Runs.Result(ctx, caller, runID)
	if _, refused := errors.AsType[*sources.Error](err); err != nil && !refused {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: s.refused(err).Error.Message}
	}
	if index >= len(value.Blobs) {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	file := runs.Files(value.Blobs)[index]
	if len(file.Data) > maxFile {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(
			"the file has %d bytes, and one message holds at most %d MiB. In another script, `await tools.executor.runs.result({runId: %q})` gives the result: return the file in parts, with slice(). "+
				"A person can download it whole from the run's page in the console", len(file.Data), maxFile>>20, runID)}
	}
	contents := &mcp.ResourceContents{URI: uri, MIMEType: file.Type}
	if fitsAsText(file.Data) {
		contents.Text = string(file.Data)
	} else {
		contents.Blob = append([]byte{}, file.Data...) // never nil, which would be left out
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
}

// fitsAsText is false for an empty file, since the SDK leaves out an empty text, and
// for text that JSON's escapes would make longer than the largest file is in base64.
func fitsAsText(data []byte) bool {
	if len(data) == 0 || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return false
	}
	escaped, err := json.Marshal(string(data))
	return err == nil && len(escaped) <= maxFile/3*4
}
