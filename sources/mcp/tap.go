package mcp

import (
	"bytes"
	"encoding/base64"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK decodes results into maps of float64, which rounds big integers and
// loses key order, and one odd tool or content block fails a whole result. So
// every incoming message passes a tap, which carries what must stay exact
// past the SDK under these keys of _meta.
const (
	rawKey  = "dotcall/raw"  // a result's own bytes, in base64
	callKey = "dotcall/call" // the token of the call on whose stream a question came
)

// decode reads what a server wrote, forgiving what its own parser would.
func decode(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func encode(value any) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// A message is any JSON-RPC message.
type message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

type rpcError struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

func (m *message) hasID() bool { return m.ID.Kind() == '0' || m.ID.Kind() == '"' }

func parseMessage(data []byte) (*message, bool) {
	var m message
	if decode(bytes.TrimPrefix(data, []byte("\uFEFF")), &m) != nil || m.Version != "2.0" {
		return nil, false
	}
	return &m, m.Method != "" || m.Result != nil || m.Error != nil
}

// tap returns the message as the SDK should see it, on one line. The token is
// empty unless the message came on one call's own stream.
func (m *message) tap(token string) ([]byte, error) {
	var err error
	switch {
	case m.Method == "" && !m.hasID():
		return nil, errors.New("the response has no id")
	case m.Method == "elicitation/create":
		m.Params, err = labelQuestion(m.Params, token)
	case m.Method == "" && m.Error == nil:
		m.Result, err = wrapResult(m.Result)
	}
	if err != nil {
		return nil, err
	}
	return encode(m)
}

func labelQuestion(params jsontext.Value, token string) (jsontext.Value, error) {
	members := map[string]jsontext.Value{}
	if params.Kind() == '{' {
		if err := decode(params, &members); err != nil {
			return nil, err
		}
	}
	var err error
	if members["_meta"], err = encode(map[string]string{callKey: token}); err != nil {
		return nil, err
	}
	return encode(members)
}

// A headerTool is as much of a tool as the SDK needs to copy arguments into Mcp-Param headers.
type headerTool struct {
	Name        string         `json:"name"`
	InputSchema jsontext.Value `json:"inputSchema"`
}

func wrapResult(result jsontext.Value) (jsontext.Value, error) {
	var peek struct {
		ProtocolVersion   jsontext.Value   `json:"protocolVersion"`
		SupportedVersions jsontext.Value   `json:"supportedVersions"`
		InputRequests     jsontext.Value   `json:"inputRequests"`
		Tools             []jsontext.Value `json:"tools"`
	}
	_ = decode(result, &peek) // whoever unwraps the result reports a wrong shape
	if peek.ProtocolVersion != nil || peek.SupportedVersions != nil || peek.InputRequests.Kind() == '{' {
		return result, nil // the SDK's own business
	}
	wrapped := struct {
		Meta  map[string][]byte `json:"_meta"`
		Tools []headerTool      `json:"tools,omitempty"`
	}{Meta: map[string][]byte{rawKey: result}}
	for _, raw := range peek.Tools {
		var tool headerTool
		if bytes.Contains(raw, []byte(`"x-mcp-header"`)) && decode(raw, &tool) == nil {
			wrapped.Tools = append(wrapped.Tools, tool)
		}
	}
	return encode(wrapped)
}

// unwrapResult decodes the bytes that wrapResult kept.
func unwrapResult(meta sdk.Meta, into any) error {
	text, _ := meta[rawKey].(string)
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return err
	}
	if jsontext.Value(raw).Kind() != '{' {
		return errors.New("the result is not the object that was asked for")
	}
	return decode(raw, into)
}
