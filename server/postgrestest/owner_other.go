//go:build !unix

package postgrestest

import (
	"os/exec"
	"testing"
)

func owner(t testing.TB, _ string) func(*exec.Cmd) {
	t.Helper()
	t.Skip("a test cluster is started on Unix only")
	return nil
}
