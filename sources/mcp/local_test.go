package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/kindtest"
	"github.com/dotcall/dotcall/sources/mcp"
)

func TestLocalEnvironment(t *testing.T) {
	t.Setenv("DOTCALL_KEY", "ours")
	got := kindtest.Outcome(kindtest.Add(t, mcp.New(mcp.Options{}), local("server")).Call(t.Context(), kindtest.Call{Tool: "env"}))
	if strings.Contains(got, "DOTCALL_KEY") || !strings.Contains(got, `"PATH=`) || !strings.Contains(got, "SAMPLE_ROLE=server") {
		t.Errorf("the server's environment is %s", got)
	}
}

func TestRestartAfterACrash(t *testing.T) {
	source := kindtest.Add(t, mcp.New(mcp.Options{}), local("server"))
	expect(t, source, kindtest.Call{Tool: "count"}, "1")
	_, err := source.Call(t.Context(), kindtest.Call{Tool: "crash"})
	if kindtest.Outcome(nil, err) != "NetworkError" || !strings.Contains(err.Error(), "exit status 9") || !strings.Contains(err.Error(), "may have taken effect") {
		t.Errorf("the crash gave %v", err)
	}
	expect(t, source, kindtest.Call{Tool: "count"}, "1")
}

func TestAFailedStartIsExplained(t *testing.T) {
	broken, missing := local("broken"), local("server")
	broken.Config.SecretEnv = map[string]string{"KEY": "key"}
	broken.Environ = func(context.Context) ([]string, error) { return []string{"SAMPLE_ROLE=broken", "KEY=hunter2"}, nil }
	missing.Config.Command = []string{"dotcall-no-such-program"}
	for said, in := range map[string]sources.LoadInput{"the key [secret] is not valid": broken, "installed and on the PATH": missing} {
		if _, err := mcp.New(mcp.Options{}).Load(t.Context(), in); kindtest.Outcome(nil, err) != "SourceError" || !strings.Contains(err.Error(), said) {
			t.Errorf("got %v, want a SourceError with %q", err, said)
		}
	}
}

// spawnAndWait prints the ids of a server and of its child, and closes the client when its input ends.
func spawnAndWait() {
	config := local("server").Config
	client, err := mcp.Connect(context.Background(), mcp.Server{Command: config.Command, Env: config.Env}, mcp.Options{})
	if err != nil {
		panic(err)
	}
	ids, err := client.Call(context.Background(), "spawn", nil)
	fmt.Println(kindtest.Outcome(ids, err))
	_, _ = os.Stdin.Read(make([]byte, 1))
	client.Close()
	time.Sleep(time.Minute)
}

func isRunning(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !strings.Contains(string(stat), ") Z") // a container may never reap it
	}
	process, err := os.FindProcess(pid)
	return err == nil && (runtime.GOOS == "windows" || process.Signal(syscall.Signal(0)) == nil)
}

func TestTheProcessGroupEndsWithUs(t *testing.T) {
	for _, how := range []string{"closed", "killed"} {
		t.Run(how, func(t *testing.T) {
			user := exec.CommandContext(t.Context(), os.Args[0])
			user.Env = append(os.Environ(), "SAMPLE_ROLE=user")
			stdin, _ := user.StdinPipe()
			stdout, _ := user.StdoutPipe()
			if err := user.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = user.Wait() })
			line, _ := bufio.NewReader(stdout).ReadBytes('\n')
			var ids [2]int
			if err := json.Unmarshal(line, &ids); err != nil || !isRunning(ids[1]) {
				t.Fatalf("no child is running: %s", line)
			}
			if how == "killed" {
				_ = user.Process.Kill()
			} else {
				stdin.Close()
			}
			eventually(t, "the server and its child to end", func() bool { return !isRunning(ids[0]) && !isRunning(ids[1]) })
		})
	}
}
