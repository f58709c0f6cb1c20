// Package results_test follows files into a run, and out of its result.
package results_test

import (
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
