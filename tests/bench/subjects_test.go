package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// A subject is a server that runs scripts over APIs: dotcall or its peer.
type subject interface {
	// command starts it on stdio with its data in dir.
	command(dir string) *exec.Cmd
	// run returns a script's result. In the script, call(id, args) calls a tool.
	run(s *session, code string) string
	addSource(s *session, namespace, specURL, baseURL string)
	search(s *session, query string) string
	describe(s *session, ids []string) string
}

// A session is a plain SDK client, without the harness's checks on every reply.
type session struct {
	*mcp.ClientSession
	b   *testing.B
	pid int
}

func connect(b *testing.B, cmd *exec.Cmd) *session {
	b.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, &mcp.ClientOptions{ElicitationHandler: acceptAll})
	cs, err := client.Connect(b.Context(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: harness.OldProtocol})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { cs.Close() })
	return &session{cs, b, cmd.Process.Pid}
}

type toolReply struct {
	Status      string          `json:"status"`
	Result      json.RawMessage `json:"result"`
	ExecutionID string          `json:"executionId"`
	whole       string
}

func (s *session) call(tool string, args harness.Args) (reply toolReply) {
	result, err := s.CallTool(s.b.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		s.b.Fatal(err)
	}
	reply.whole = harness.JSON(result.StructuredContent)
	if err := json.Unmarshal([]byte(reply.whole), &reply); err != nil {
		s.b.Fatal(err)
	}
	return reply
}

// treeMiB is the proportional set size of a process and its descendants. It is 0 without Linux's /proc.
func treeMiB(pid int) (mib float64) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if _, rest, ok := strings.Cut(string(rollup), "\nPss:"); ok {
		kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		mib = kib / 1024
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if pid, err := strconv.Atoi(child); err == nil {
				mib += treeMiB(pid)
			}
		}
	}
	return mib
}

type dotcall struct {
	binary string
	flags  []string
}

func (d dotcall) command(dir string) *exec.Cmd {
	cmd := exec.Command(d.binary, append([]string{"mcp", "--data", dir}, d.flags...)...)
	cmd.Env = []string{}
	return cmd
}

func (dotcall) run(s *session, code string) string {
	reply := s.call("execute", harness.Args{"code": "const call = (id, args) => tools[id](args);\n" + code})
	if reply.Status != "completed" {
		return reply.whole
	}
	return string(reply.Result)
}

func (d dotcall) addSource(s *session, namespace, specURL, baseURL string) {
	args := harness.JSON(harness.Args{"namespace": namespace, "spec": specURL, "baseUrl": baseURL})
	if got := d.run(s, `return (await tools.executor.openapi.addSource(`+args+`)).tools > 0`); got != "true" {
		s.b.Fatal(got)
	}
}

func (dotcall) search(s *session, query string) string {
	return s.call("search", harness.Args{"query": query}).whole
}

func (dotcall) describe(s *session, ids []string) string {
	return s.call("search", harness.Args{"ids": ids}).whole
}

// peer is Executor 1.5.9. Its ids have two more segments, its results come in
// an envelope, and a source needs a connection with a credential before it can be called.
type peer struct{ binary string }

func (p peer) command(dir string) *exec.Cmd {
	credentials := filepath.Join(dir, "share", "executor")
	if os.MkdirAll(credentials, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(credentials, "auth.json"), []byte(`{"unused": "unused"}`), 0o600) // addSource fails without it
	}
	cmd := exec.Command(p.binary, "mcp")
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "XDG_DATA_HOME=" + filepath.Join(dir, "share"),
		"EXECUTOR_DATA_DIR=" + filepath.Join(dir, "state"), "EXECUTOR_SCOPE_DIR=" + dir, "EXECUTOR_KEYRING_NATIVE_PATH=" + filepath.Join(dir, "no-keyring"),
		"DO_NOT_TRACK=1", "EXECUTOR_DISABLE_UPDATE_CHECK=1", "EXECUTOR_DISABLE_INTEGRATIONS_FETCH=1",
	}
	return cmd
}

func (peer) run(s *session, code string) string {
	const prelude = `const long = id => id.startsWith("executor.") ? id : id.replace(".", ".org.main.");
		const call = (id, args) => tools[long(id)](args ?? {}).then(r => r.ok ? r.data : Promise.reject(new Error(JSON.stringify(r.error))));`
	reply := s.call("execute", harness.Args{"code": prelude + code})
	for reply.Status == "waiting_for_interaction" {
		reply = s.call("resume", harness.Args{"executionId": reply.ExecutionID, "action": "accept"})
	}
	if reply.Status != "completed" {
		return reply.whole
	}
	return string(reply.Result)
}

func (p peer) addSource(s *session, namespace, specURL, baseURL string) {
	got := p.run(s, fmt.Sprintf(`const added = await call("executor.openapi.addSpec", {slug: %q, spec: {kind: "url", url: %q}, baseUrl: %q});
		await call("executor.coreTools.connections.create", {integration: %[1]q, owner: "org", name: "main", template: "none", from: {provider: "file", id: "unused"}});
		return added.toolCount > 0`, namespace, specURL, baseURL))
	if got != "true" {
		s.b.Fatal(got)
	}
}

func (p peer) search(s *session, query string) string {
	return p.run(s, fmt.Sprintf(`return await tools.search({query: %q, limit: 10})`, query))
}

func (p peer) describe(s *session, ids []string) string {
	return p.run(s, `return await Promise.all(`+harness.JSON(ids)+`.map(id => tools.describe.tool({path: long(id)})))`)
}
