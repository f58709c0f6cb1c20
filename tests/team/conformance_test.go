package team

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// TestConformance runs those scenarios of @modelcontextprotocol/conformance that
// apply to any server. The others call tools that only its own sample server has.
func TestConformance(t *testing.T) {
	t.Parallel()
	modules := os.Getenv("DOTCALL_TEST_NODE_MODULES")
	program := filepath.Join(modules, ".bin", "conformance")
	if _, err := os.Stat(program); modules == "" || err != nil {
		t.Skip("DOTCALL_TEST_NODE_MODULES doesn't name a node_modules folder with @modelcontextprotocol/conformance 0.1.16")
	}
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node 22 is not on PATH")
	}
	url := harness.NewHome(t).Serve("--no-auth").URL + "/mcp"
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`)
	for _, scenario := range []string{
		"server-initialize", "ping", "tools-list", "logging-set-level",
		"server-sse-multiple-streams", "dns-rebinding-protection", "resources-list", "prompts-list",
	} {
		t.Run(scenario, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), program, "server", "--url", url, "--scenario", scenario)
			cmd.Dir = t.TempDir()
			if out, err := cmd.CombinedOutput(); err != nil || !passed.Match(out) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
