package mcp

import (
	"bytes"
	"encoding/base64"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// The SDK decodes messages into maps of float64, which rounds big integers and
// loses key order. One odd tool or content block fails a whole result, and a
// null in the wrong place makes it panic. So every incoming message is rewritten
// first: the SDK sees only what it acts on, and the original bytes travel
// through it under these keys of _meta.
const (
	rawKey  = "dotcall/raw"  // the bytes of a result or a question, in base64
	callKey = "dotcall/call" // the token of the call on whose stream a question came
)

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

// isCall reports whether a method is work that a server may do at length, and ask questions about.
func isCall(method string) bool {
	return method == "tools/call" || method == "resources/read" || method == "prompts/get"
}

func parseMessage(data []byte) (*message, bool) {
	var m message
	if rawjson.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &m) != nil || m.Version != "2.0" {
		return nil, false
	}
	return &m, m.Method != "" || m.Result != nil || m.Error != nil
}

// filterMessage is [message.forSDK] for text that may be anything. It returns nil if the text is no usable message.
func filterMessage(data []byte, token string) []byte {
	m, ok := parseMessage(data)
	if !ok {
		return nil
	}
	return m.forSDK(token)
}

// forSDK returns the message as the SDK should see it, on one line, or nil if it can't be used.
// The token is empty unless the message came on one call's own stream.
func (m *message) forSDK(token string) []byte {
	switch {
	case m.Method == "" && !m.hasID():
		return nil
	case m.Method == "" && m.Error == nil:
		m.Result = wrapResult(m.Result)
	case m.Method == "elicitation/create":
		m.Params = encode(wrap(m.Params, token))
	case m.Method != "" && (m.hasID() || m.Params.Kind() != '{'):
		m.Params = jsontext.Value("{}") // a ping, or a request that will be refused
	}
	return encode(m)
}

// encode is for values that were decoded from JSON, which can always be encoded again.
func encode(value any) []byte {
	data, _ := rawjson.Marshal(value)
	return data
}

// A sdkView is a result or a question as the SDK sees it.
type sdkView struct {
	Meta          map[string]string       `json:"_meta"`
	Tools         []headerTool            `json:"tools,omitempty"`
	InputRequests map[string]inputRequest `json:"inputRequests,omitzero"`
	RequestState  string                  `json:"requestState,omitempty"`
}

// A headerTool is as much of a tool as the SDK needs to copy arguments into Mcp-Param headers.
type headerTool struct {
	Name        string         `json:"name"`
	InputSchema jsontext.Value `json:"inputSchema"`
}

// An inputRequest is a question inside a result, which is how protocol 2026-07-28 and later ask.
type inputRequest struct {
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
}

// A handshakeResult is the result of a handshake, which the SDK reads itself.
type handshakeResult struct {
	ProtocolVersion   jsontext.Value `json:"protocolVersion,omitzero"`
	SupportedVersions jsontext.Value `json:"supportedVersions,omitzero"`
	Capabilities      jsontext.Value `json:"capabilities,omitzero"`
	ServerInfo        jsontext.Value `json:"serverInfo,omitzero"`
	Instructions      jsontext.Value `json:"instructions,omitzero"`
	Meta              jsontext.Value `json:"_meta,omitzero"`
}

// wrap hides a result or a question from the SDK, until [unwrap] takes it out again.
func wrap(raw []byte, token string) sdkView {
	return sdkView{Meta: map[string]string{rawKey: base64.StdEncoding.EncodeToString(raw), callKey: token}}
}

func wrapResult(result jsontext.Value) jsontext.Value {
	var peek struct {
		handshakeResult
		Tools         []jsontext.Value        `json:"tools"`
		InputRequests map[string]inputRequest `json:"inputRequests"`
		RequestState  string                  `json:"requestState"`
		Type          string                  `json:"resultType"`
	}
	_ = rawjson.Unmarshal(result, &peek) // whoever unwraps the result reports a wrong shape
	if peek.ProtocolVersion != nil || peek.SupportedVersions != nil {
		return encode(peek.handshakeResult)
	}
	out := wrap(result, "")
	for _, raw := range peek.Tools {
		var tool headerTool
		if bytes.Contains(raw, []byte(`"x-mcp-header"`)) && rawjson.Unmarshal(raw, &tool) == nil {
			out.Tools = append(out.Tools, tool)
		}
	}
	if peek.Type == "input_required" || len(peek.InputRequests) > 0 {
		out.InputRequests, out.RequestState = wrapQuestions(peek.InputRequests), peek.RequestState
	}
	return encode(out)
}

// wrapQuestions returns nil if anything else is asked for, which ends the call.
func wrapQuestions(requests map[string]inputRequest) map[string]inputRequest {
	questions := make(map[string]inputRequest, len(requests))
	for id, asked := range requests {
		if asked.Method != "elicitation/create" {
			return nil
		}
		asked.Params = encode(wrap(asked.Params, ""))
		questions[id] = asked
	}
	return questions
}

// wrapped returns the bytes that wrap kept.
func wrapped(meta sdk.Meta) ([]byte, error) {
	text, _ := meta[rawKey].(string)
	return base64.StdEncoding.DecodeString(text)
}

// unwrap decodes the bytes that wrap kept.
func unwrap(meta sdk.Meta, into any) error {
	raw, err := wrapped(meta)
	if err != nil {
		return err
	}
	if jsontext.Value(raw).Kind() != '{' {
		return errors.New("the result is not the object that was asked for")
	}
	return rawjson.Unmarshal(raw, into)
}
