// Package network runs the SDK client against the built binary on a real port,
// which calls a real upstream. Only here do a question and its answer cross
// HTTP, does a session live across requests, does the real Fetcher dial through
// its guard, and does a signal reach a server that is busy.
package network

import (
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
