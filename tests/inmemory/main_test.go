// Package inmemory joins the SDK client to the server on an in-memory
// transport, with the Spy as the Fetcher. Only here does a test see every
// request that would leave, with nothing else in the way, so this suite covers
// the wiring, elicitation, and each reply against its declared output schema.
// It can say nothing of HTTP, of sockets or of how the process ends.
package inmemory

import (
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
