package runs

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
	"github.com/dotcall/dotcall/toolsproxy/internal/shorten"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/replay"
)

// An Answer is what an API said to a write.
type Answer struct {
	// JSON is the answer, or the body of a refusal. Shortened says that it is only the start.
	JSON      json.RawMessage
	Shortened bool
	// Missing says why there is no JSON, like "there was none".
	Missing string
}

// Answers returns, by Seq, what the APIs said to the writes among some of a run's calls, which must be in order.
func (v Viewer) Answers(ctx context.Context, id string, calls []toolsproxy.CallRecord) (map[int]Answer, error) {
	var writes []toolsproxy.CallRecord
	for _, call := range calls {
		if call.Write && call.Outcome != toolsproxy.Skipped && !strings.HasPrefix(call.Tool, "executor.") {
			writes = append(writes, call)
		}
	}
	if len(writes) == 0 {
		return nil, nil
	}
	wrapped, sealed, err := v.m.logs.Answers(ctx, id, writes[0].Seq, writes[len(writes)-1].Seq)
	if err != nil {
		return nil, err
	}
	record, err := v.m.storedAs(ctx, v.actor, id) // after the answers, since a run can turn sensitive at any call
	if err != nil {
		return nil, err
	}
	var key *replay.Key
	if wrapped != nil && !record.Sensitive {
		if key, err = replay.OpenKey(ctx, v.m.opts.Vault, id, wrapped); err != nil && !isKeyError(err) {
			return nil, err
		}
	}
	answers := map[int]Answer{}
	for _, call := range writes {
		var missing string
		switch {
		case record.Sensitive || call.Sensitive:
			missing = "it isn't shown, since the run called a sensitive tool"
		case call.Outcome == toolsproxy.Unknown && call.Status == 0:
			missing = "none has arrived"
		case sealed[call.Seq] == nil || wrapped == nil:
			missing = "it wasn't kept: dotcall was set to keep no responses or had no key, or the run's answers were too large"
		case key == nil:
			missing = "it is sealed under a key that this dotcall doesn't have"
		}
		if missing != "" {
			answers[call.Seq] = Answer{Missing: missing}
		} else if answer, err := key.OpenAnswer(call.Seq, sealed[call.Seq]); err != nil {
			answers[call.Seq] = Answer{Missing: "it can't be read: " + err.Error()}
		} else {
			answers[call.Seq] = v.m.showAnswer(answer)
		}
	}
	return answers, nil
}

func (m *Manager) showAnswer(answer carried.Answer) Answer {
	const shown = 4000
	value := json.RawMessage(answer.Value.JSON)
	if answer.Error != nil {
		var fields struct{ Body, Details json.RawMessage }
		_ = json.Unmarshal(answer.Error.Fields, &fields) // an error may have none
		if value = fields.Body; value == nil {
			value = fields.Details
		}
	}
	if len(value) == 0 || string(value) == "null" {
		return Answer{Missing: "it had no body"}
	}
	value, cuts := shorten.JSON(m.opts.Vault.MaskJSON(value), shown) // a secret may have been stored since
	return Answer{JSON: value, Shortened: len(cuts) > 0}
}
