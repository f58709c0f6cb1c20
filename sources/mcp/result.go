package mcp

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// A toolResult is the answer to tools/call.
type toolResult struct {
	Content    []jsontext.Value          `json:"content"`
	Structured jsontext.Value            `json:"structuredContent"`
	IsError    bool                      `json:"isError"`
	Type       string                    `json:"resultType"`
	Requests   map[string]jsontext.Value `json:"inputRequests"`
}

// A block is one item of a result's content.
type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Data     string `json:"data"`
	MIMEType string `json:"mimeType"`
	Resource struct {
		URI      string  `json:"uri"`
		MIMEType string  `json:"mimeType"`
		Blob     *string `json:"blob"`
	} `json:"resource"`
}

// incomplete refuses a result that still waits for something, such as sampling.
func (r *toolResult) incomplete() error {
	if r.Type != "" && r.Type != "complete" || len(r.Requests) > 0 {
		return failf(sources.ToolError, "the tool needs something from its client that dotcall doesn't give, such as sampling, roots or a task. Use another tool")
	}
	return nil
}

// value returns what a script gets: the structured content, else the one block, else all of them.
func (r *toolResult) value() *sources.Result {
	switch {
	case r.Structured != nil && r.Structured.Kind() != 'n':
		return &sources.Result{JSON: r.Structured}
	case len(r.Content) == 0:
		return &sources.Result{JSON: []byte("null")}
	case len(r.Content) == 1:
		return blockValue(r.Content[0], true)
	}
	return r.blocks(true)
}

// envelope is the result for the option response. Its content is every block, with text left as text.
func (r *toolResult) envelope() *sources.Result {
	result := envelope(r.value())
	result.JSON = rawjson.Value(result.JSON).With("content", exchange.Nest(result, "content", r.blocks(false)))
	return result
}

func envelope(body *sources.Result) *sources.Result {
	return withMember(rawjson.Value(`{"status":200,"headers":{}}`), "body", body)
}

func (r *toolResult) blocks(parseText bool) *sources.Result {
	result := &sources.Result{}
	items := make([][]byte, len(r.Content))
	for i, raw := range r.Content {
		items[i] = exchange.Nest(result, strconv.Itoa(i), blockValue(raw, parseText))
	}
	result.JSON = rawjson.Array(items)
	return result
}

// blockValue gives text as a string or as the JSON that it holds, bytes as a
// blob, and anything else, such as a link, as the server wrote it.
func blockValue(raw jsontext.Value, parseText bool) *sources.Result {
	var b block
	if rawjson.Unmarshal(raw, &b) != nil {
		return &sources.Result{JSON: raw}
	}
	switch {
	case b.Type == "text" && parseText:
		return &sources.Result{JSON: exchange.JSONOrString([]byte(b.Text))}
	case b.Type == "text":
		return &sources.Result{JSON: rawjson.Quote(b.Text)}
	case b.Type == "image", b.Type == "audio":
		return blobValue(raw, b.Data, sources.Blob{Type: b.MIMEType})
	case b.Type == "resource" && b.Resource.Blob != nil:
		return blobValue(raw, *b.Resource.Blob, sources.Blob{Type: b.Resource.MIMEType, Name: fileName(b.Resource.URI)})
	}
	return &sources.Result{JSON: raw}
}

func blobValue(raw jsontext.Value, encoded string, blob sources.Blob) *sources.Result {
	encoded = strings.TrimRight(encoded, "=\r\n")
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if data, err := encoding.DecodeString(encoded); err == nil {
			blob.Type, blob.Data = cmp.Or(blob.Type, "application/octet-stream"), data
			return &sources.Result{JSON: []byte("null"), Blobs: []sources.Blob{blob}}
		}
	}
	return &sources.Result{JSON: raw}
}

func fileName(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Path == "" || strings.HasSuffix(parsed.Path, "/") {
		return ""
	}
	return path.Base(parsed.Path)
}

// toolError quotes the tool's text whole or not at all: secrets are masked
// later, and a cut through the middle of one would hide it from the mask.
func (r *toolResult) toolError(name string) *sources.Error {
	const maxQuoted = 2000
	var texts []string
	for _, raw := range r.Content {
		if b := (block{}); rawjson.Unmarshal(raw, &b) == nil && b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	said := strings.TrimSpace(strings.Join(texts, "\n"))
	if said == "" || len(said) > maxQuoted {
		said = "read the error's details"
	}
	err := sources.Errorf(sources.ToolError, "%s failed: %s", name, said)
	err.Details = r.value().JSON
	return err
}
