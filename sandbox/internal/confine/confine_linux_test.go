package confine_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dotcall/dotcall/sandbox/internal/confine"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "try" {
		try(os.Args[2] == "confined", os.Args[3], os.Args[4])
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

// try prints what this process lacks for full confinement, then what it can do.
func try(confined bool, file, address string) {
	if confined {
		fmt.Print(confine.Missing(confine.Apply(512 << 20)))
	}
	_, readErr := os.ReadFile(file)
	_, dialErr := net.Dial("tcp", address)
	_, unixErr := net.Dial("unix", file+".sock")
	for _, attempt := range []struct {
		name string
		err  error
	}{
		{"read", readErr},
		{"write", os.WriteFile(file+".new", nil, 0o600)},
		{"tcp", dialErr},
		{"unix", unixErr},
		{"exec", exec.Command(os.Args[0], "-test.run=^$").Run()},
		{"signal", syscall.Kill(os.Getppid(), 0)},
	} {
		if attempt.err == nil {
			fmt.Print(" ", attempt.name)
		}
	}
}

func TestConfinedProcessReachesNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(file, []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		return listener.Addr().String()
	}
	listen("unix", file+".sock")
	address := listen("tcp", "127.0.0.1:0")
	can := func(mode string) string {
		out, err := exec.CommandContext(t.Context(), os.Args[0], "try", mode, file, address).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	if got := can("free"); got != " read write tcp unix exec signal" {
		t.Fatalf("without confinement it can only:%s", got)
	}
	missing, got, _ := strings.Cut(can("confined"), "]")
	if strings.Contains(missing, confine.Seccomp) {
		t.Skip("this kernel has no seccomp")
	}
	if got != "" {
		t.Errorf("confined, it can still:%s", got)
	}
}
