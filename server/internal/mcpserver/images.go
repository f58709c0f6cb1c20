package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const (
	imagePrefix = "dotcall://images/"
	// imageRoom, in base64, stays under the 10 MiB at which a client hangs up.
	imageRoom = 5 << 20
)

// hidesContent knows the clients that show their model only a reply's structured
// content when it has some. They get no output schema, so that a reply with an image can do without.
func hidesContent(client *mcp.Implementation) bool {
	return client != nil && slices.Contains([]string{"claude-code", "codex-mcp-client"}, client.Name)
}

// imagesOf returns the images among a result's blobs that fit in one message, and whether that is all of them.
func imagesOf(blobs []sandbox.Blob) (images []*mcp.ImageContent, all bool) {
	room := imageRoom
	for _, blob := range blobs {
		mimeType, _, _ := strings.Cut(blob.Type, ";")
		if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mimeType) {
			continue
		}
		if room -= len(blob.Data); room < 0 {
			return images, false
		}
		images = append(images, &mcp.ImageContent{MIMEType: mimeType, Data: blob.Data})
	}
	return images, true
}

// replyRun sends links to a run's files, and its images, as content. Any other client that hides content can read them as resources.
func replyRun(req *mcp.CallToolRequest, run *runs.Run) (*mcp.CallToolResult, error) {
	images, all := imagesOf(run.Blobs)
	if len(images) > 0 {
		run.Next += fmt.Sprintf(" The result's images come with this reply. If you see none, read the resource %s%s.", imagePrefix, run.RunID)
	}
	if !all {
		run.Next += " An image was left out, since a reply holds at most 5 MiB of them."
	}
	run.Next = strings.TrimSpace(run.Next + noteOnFiles(run))
	result, err := reply(run, run.Status == runs.Failed)
	if err != nil {
		return nil, err
	}
	result.Content = append(result.Content, linksTo(req, run)...)
	for _, image := range images {
		result.Content = append(result.Content, image)
	}
	if len(images) > 0 && hidesContent(req.ClientInfo()) {
		result.StructuredContent = nil
	}
	return result, nil
}

func (s *Server) readImages(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	caller, err := callerOf(req)
	if err != nil {
		return nil, err
	}
	uri := req.Params.URI
	value, err := s.opts.Runs.Result(ctx, caller, strings.TrimPrefix(uri, imagePrefix))
	images, _ := imagesOf(value.Blobs)
	if err != nil || len(images) == 0 {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	result := &mcp.ReadResourceResult{}
	for _, image := range images {
		result.Contents = append(result.Contents, &mcp.ResourceContents{URI: uri, MIMEType: image.MIMEType, Blob: image.Data})
	}
	return result, nil
}
