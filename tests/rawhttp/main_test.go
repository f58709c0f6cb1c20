// Package rawhttp sends raw JSON-RPC to the HTTP handler. A well-behaved
// client never sends a foreign Origin, a wrong token or a stale session, and
// hides the status and headers that come back, so only this suite sees them.
package rawhttp

import (
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
