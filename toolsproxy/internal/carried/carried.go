// Package carried has what a run's calls leave for its later lives. It is stored, so the JSON names never change.
package carried

import "github.com/dotcall/dotcall/sandbox"

// Memory is the state of a run's session.
type Memory struct {
	// Requests counts those sent so far.
	Requests int64 `json:"requests,omitempty"`
	// Writes counts those sent so far, and Sources lists those that have answered.
	Writes  int      `json:"writes,omitempty"`
	Sources []string `json:"sources,omitempty"`
	// Granted counts, by saved script, the writes that its grant has covered.
	Granted map[string]int `json:"granted,omitempty"`
	// SawMask says that the script was handed a masked value.
	SawMask bool `json:"sawMask,omitempty"`
	// SawSensitive says that a sensitive tool has answered, so any later call may carry what it said.
	SawSensitive bool `json:"sawSensitive,omitempty"`
	// Offered holds the headers that the script wrote out, which must stay masked.
	Offered []map[string]string `json:"offered,omitempty"`
	// ReadOnly says that the run began in a process that allowed no writes.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// An Answer is how a call ended for the script: with a value, or else an error.
type Answer struct {
	Value sandbox.Value
	Error *sandbox.Error
}
