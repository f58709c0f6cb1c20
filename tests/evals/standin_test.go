package evals

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A script plays a model, one step a turn. It knows no tool id and no result: it reads them from the tools' replies.
type script []step

// A step makes a move, given the tools' replies so far.
type step func(replies []string) move

// A move is tool calls, or else the answer.
type move struct {
	calls  []function
	answer string
}

func call(tool, arguments string) step {
	return func([]string) move { return move{calls: []function{{tool, arguments}}} }
}

// search makes one call for each query, all in one turn.
func search(queries ...string) step {
	return func([]string) (m move) {
		for _, query := range queries {
			m.calls = append(m.calls, function{"search", harness.JSON(harness.Args{"query": query})})
		}
		return m
	}
}

func execute(code string) step {
	return func(replies []string) move {
		code := fmt.Sprintf("const account_id = %q;\n%s", accountID, fill(code, replies))
		return move{calls: []function{{"execute", harness.JSON(harness.Args{"code": code})}}}
	}
}

func say(answer string) step {
	return func(replies []string) move { return move{answer: fill(answer, replies)} }
}

// upon takes a step only if the last reply has the words.
func upon(words string, next step) step {
	return func(replies []string) move {
		if !strings.Contains(replies[len(replies)-1], words) {
			return move{answer: "I expected " + words + ", and give up."}
		}
		return next(replies)
	}
}

// tool marks where [fill] puts the id of an operation.
func tool(operation string) string { return "<" + operation + ">" }

// fill replaces <result> with the last run's, and <METHOD /path> with the id that a search gave.
func fill(text string, replies []string) string {
	var items []toolsproxy.Item
	var last toolsproxy.Found // a run's result is under the same name
	for _, reply := range replies {
		last = toolsproxy.Found{}
		_ = json.Unmarshal([]byte(reply), &last) // an error in plain text has neither
		items = append(items, last.Items...)
	}
	text = regexp.MustCompile(`<[A-Z]+ /[^>]*>`).ReplaceAllStringFunc(text, func(mark string) string {
		if hit, ok := findItem(items, strings.Trim(mark, "<>")); ok {
			return "tools." + hit.ID
		}
		return "searchDidNotFindIt"
	})
	return strings.ReplaceAll(text, "<result>", string(last.Result))
}

func findItem(items []toolsproxy.Item, operation string) (toolsproxy.Item, bool) {
	i := slices.IndexFunc(items, func(it toolsproxy.Item) bool { return it.Method+" "+it.Path == operation })
	if i < 0 {
		return toolsproxy.Item{}, false
	}
	return items[i], true
}

// The stand-in has its own types for the protocol, so that it doesn't share a mistake with the client.
type (
	chatRequest struct {
		Model               string
		Messages            []message
		Tools               []struct{ Function offer }
		MaxTokens           int `json:"max_tokens"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
	}
	offer struct {
		Name, Description string
		Parameters        struct{ Type string }
	}
	message struct {
		Role       string     `json:"role"`
		Content    *string    `json:"content"`
		ToolCalls  []toolCall `json:"tool_calls,omitempty"`
		ToolCallID string     `json:"tool_call_id,omitempty"`
	}
	toolCall struct {
		ID       string   `json:"id"`
		Type     string   `json:"type"`
		Function function `json:"function"`
		Extra    struct {
			Google struct {
				Signature string `json:"thought_signature"`
			} `json:"google"`
		} `json:"extra_content"`
	}
	function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
)

// read refuses a conversation that a provider would, and gives the tools' replies and the number of turns taken.
func (r *chatRequest) read() (replies []string, turns int, err error) {
	if len(r.Tools) == 0 || len(r.Messages) < 2 || r.Messages[1].Content == nil {
		return nil, 0, errors.New("want tools, a system message and a prompt")
	}
	for _, tool := range r.Tools {
		if f := tool.Function; f.Name == "" || f.Description == "" || f.Parameters.Type != "object" {
			return nil, 0, fmt.Errorf("the tool %+v is incomplete", f)
		}
	}
	var open []toolCall
	for _, m := range r.Messages[2:] {
		switch {
		case m.Role == "assistant" && len(open) == 0:
			open, turns = m.ToolCalls, turns+1
		case m.Role != "tool" || len(open) == 0 || m.ToolCallID != open[0].ID || m.Content == nil:
			return nil, 0, errors.New("each tool call must be followed by its reply")
		case open[0].Extra.Google.Signature != "signed:"+open[0].ID:
			return nil, 0, errors.New("a tool call came back without its thought_signature")
		default:
			open, replies = open[1:], append(replies, *m.Content)
		}
	}
	if len(open) > 0 {
		return nil, 0, errors.New("a tool call has no reply")
	}
	return replies, turns, nil
}

// A player is a chat completions endpoint that plays the script for each prompt.
type player struct {
	scripts map[string]script
	// inspect, if set, sees each well-formed request.
	inspect func(*http.Request, *chatRequest)
}

func (p player) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req chatRequest
	body, err := io.ReadAll(r.Body)
	err = errors.Join(err, json.Unmarshal(body, &req))
	replies, turns, malformed := req.read()
	if err = errors.Join(err, malformed); err != nil {
		writeJSON(w, http.StatusBadRequest, item{"error": item{"message": err.Error()}})
		return
	}
	if p.inspect != nil {
		p.inspect(r, &req)
	}
	next := move{answer: "I have nothing to say."}
	if steps := p.scripts[*req.Messages[1].Content]; turns < len(steps) {
		next = steps[turns](replies)
	}
	reply := next.message(turns)
	in, out := len(body)/4, len(harness.JSON(reply))/4 // it has no tokenizer
	writeJSON(w, http.StatusOK, item{
		"object": "chat.completion", "model": req.Model, "choices": []item{{"index": 0, "message": reply}},
		"usage": item{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out},
	})
}

func (m move) message(turn int) message {
	reply := message{Role: "assistant"}
	for i, f := range m.calls {
		call := toolCall{ID: fmt.Sprintf("call_%d_%d", turn, i), Type: "function", Function: f}
		call.Extra.Google.Signature = "signed:" + call.ID
		reply.ToolCalls = append(reply.ToolCalls, call)
	}
	if len(m.calls) == 0 {
		reply.Content = &m.answer
	}
	return reply
}

// listen serves a provider on loopback, and returns its base URL.
func listen(t *testing.T, provider http.Handler) string {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", provider)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

// standIn is a model that plays scripts, found by prompt.
func standIn(t *testing.T, scripts map[string]script) Model {
	return Model{Provider: "stand-in", Name: "scripted", BaseURL: listen(t, player{scripts: scripts}), dialect: dialect{tokenLimit: "max_tokens"}}
}

func play(t *testing.T, task Task, steps script) *Outcome {
	t.Helper()
	o := RunTask(t, standIn(t, map[string]script{task.Prompt: steps}), task)
	if o.Err != nil {
		t.Fatal(o.Err)
	}
	return o
}
