// Package stdio writes to the standard input of the built binary and reads its
// standard output, with no client between. Only here would a stray print, or a
// reply that is dropped at EOF, show: a clean exit proves nothing.
package stdio

import (
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
