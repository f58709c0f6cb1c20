package runs

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A Status is where a run stands.
type Status string

// The statuses. A caller sees an Interrupted run as Failed, with an InterruptedError.
const (
	Running     Status = "running"
	Paused      Status = "paused"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// Finished reports whether the status is final.
func (s Status) Finished() bool { return s != Running && s != Paused }

// A Run is the reply that a run's caller gets.
type Run struct {
	Status    Status           `json:"status"`
	RunID     string           `json:"runId"`
	Result    json.RawMessage  `json:"result,omitempty"`
	Logs      []string         `json:"logs,omitempty"`
	Warnings  []string         `json:"warnings,omitempty"` // about what worked, but may not be what was meant
	Error     *Failure         `json:"error,omitempty"`
	Approvals []Waiting        `json:"approvals,omitempty"`
	Truncated []toolsproxy.Cut `json:"truncated,omitempty"`
	Writes    []Write          `json:"writes,omitzero"`
	// Next says what to do now.
	Next string `json:"next,omitempty"`

	// Pending holds the whole of what Approvals shortens.
	Pending []Approval `json:"-"`
	// Blobs are the bytes in the result.
	Blobs []sandbox.Blob `json:"-"`
}

// Waiting is an approval as the caller sees it.
type Waiting struct {
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	Method    string          `json:"method,omitempty"`
	URL       string          `json:"url,omitempty"`
	Action    string          `json:"action,omitempty"`
	Arguments json.RawMessage `json:"arguments"`
	Options   json.RawMessage `json:"options,omitempty"`
	// Reason says why a person is asked, where that is more than the tool's rule.
	Reason string `json:"reason,omitempty"`
	// Link is a page that the tool's server asks the person to open. It is never shortened.
	Link string `json:"link,omitempty"`
}

// A Write is a call that changes something, and what became of it.
type Write struct {
	Tool      string             `json:"tool"`
	Arguments json.RawMessage    `json:"arguments"`
	Outcome   toolsproxy.Outcome `json:"outcome"`
	// Reused names the run that made the write, if this one got the answer from its record.
	Reused string `json:"reused,omitempty"`
}

// A Failure is the error that ended a run. In JSON, its Fields stand beside its name.
type Failure struct {
	Name    string                     `json:"name"`
	Message string                     `json:"message"`
	Line    int                        `json:"line,omitempty"`
	Fields  map[string]json.RawMessage `json:"-"`
}

func (f *Failure) Error() string { return f.Name + ": " + f.Message }

type plainFailure Failure

// MarshalJSON implements [json.Marshaler].
func (f *Failure) MarshalJSON() ([]byte, error) {
	out, err := json.Marshal((*plainFailure)(f))
	if err != nil {
		return nil, err
	}
	out = out[:len(out)-1]
	for _, name := range slices.Sorted(maps.Keys(f.Fields)) {
		key, err := json.Marshal(name)
		if err != nil {
			return nil, err
		}
		out = slices.Concat(out, []byte{','}, key, []byte{':'}, f.Fields[name])
	}
	return append(out, '}'), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Failure) UnmarshalJSON(data []byte) error {
	f.setFields(data)
	var own struct {
		Name    string `json:"name"`
		Message string `json:"message"`
		Line    int    `json:"line"`
	}
	err := jsonv2.Unmarshal(data, &own) // it matches names by case, which encoding/json doesn't
	f.Name, f.Message, f.Line = own.Name, own.Message, own.Line
	return err
}

// setFields keeps a script's own fields from standing in for ours.
func (f *Failure) setFields(object []byte) {
	if json.Unmarshal(object, &f.Fields) != nil {
		f.Fields = nil
	}
	for _, ours := range []string{"name", "message", "line"} {
		delete(f.Fields, ours)
	}
}

// A Summary is a run's line in a list.
type Summary struct {
	ID       string    `json:"id"`
	Caller   string    `json:"caller"`
	CallerID string    `json:"callerId,omitempty"`
	Person   string    `json:"person,omitempty"` // the id of the one that the caller belongs to
	Status   Status    `json:"status"`
	DryRun   bool      `json:"dryRun,omitempty"`
	Plan     bool      `json:"plan,omitempty"`
	From     string    `json:"from,omitempty"`   // the run that it continues
	Script   string    `json:"script,omitempty"` // the first saved script that it ran, like report@3
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	// Excerpt is the start of the code, on one line.
	Excerpt string `json:"excerpt"`
	Error   string `json:"error,omitempty"` // its name
	Calls   int    `json:"callCount"`
	// Wrote is set in a list of runs.
	Wrote Wrote `json:"wrote,omitzero"`
	// Fetched counts the bytes that calls gave the script, and Returned those it gave the model.
	Fetched  int64 `json:"bytesFetched"`
	Returned int64 `json:"bytesReturned"`
	// Sensitive says that it called a sensitive tool, so only its caller can read its code and reply.
	Sensitive bool `json:"sensitive,omitempty"`
	// DeletedBy is set once nothing else is left of the run.
	DeletedBy string    `json:"deletedBy,omitempty"`
	Deleted   time.Time `json:"deleted,omitzero"`
}

// Wrote sums up the writes of a run that took effect, or may have.
type Wrote struct {
	Count int `json:"count,omitempty"`
	// Unknown counts those among them whose outcome isn't known.
	Unknown int `json:"unknown,omitempty"`
	// Text names the first few tools and targets.
	Text string `json:"text,omitempty"`
}

func (s Summary) holder() string { return cmp.Or(s.Person, s.CallerID) }

func (s Summary) belongsTo(caller toolsproxy.Caller) bool {
	if s.CallerID == "" { // it was stored before callers had ids
		return s.Caller == caller.Name && !s.Started.Before(caller.Since)
	}
	return s.CallerID == caller.Key()
}

// A Record is a run's row in the journal: its summary, its code and its reply.
type Record struct {
	Summary
	Code string `json:"code"`
	// Input is the script's input as JSON. It is in words if that was too large to keep, or held files.
	Input string `json:"input,omitempty"`
	Reply *Run   `json:"reply"`
	// Whole is the result, when Reply doesn't hold all of it.
	Whole *sandbox.Value `json:"-"`
	// Sealed holds the code, the reply and the result of a sensitive run.
	Sealed string `json:"-"`
	Lease  Lease  `json:"-"`
}

// A Report is a run's record with the rows of its calls and approvals.
type Report struct {
	Record
	Calls     []toolsproxy.CallRecord `json:"calls"`
	Approvals []Approval              `json:"approvals"`
}
