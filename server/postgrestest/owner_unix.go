//go:build unix

package postgrestest

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
	"testing"
)

// owner hands the folder to the user postgres if the test is root, whom PostgreSQL refuses.
func owner(t testing.TB, dir string) func(*exec.Cmd) {
	t.Helper()
	if os.Geteuid() != 0 {
		return func(*exec.Cmd) {}
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		t.Skipf("PostgreSQL doesn't run as root, and there is no other user for it: %v", err)
	}
	uid, badUID := strconv.Atoi(account.Uid)
	gid, badGID := strconv.Atoi(account.Gid)
	if err := errors.Join(badUID, badGID, os.Chown(dir, uid, gid)); err != nil {
		t.Fatal(err)
	}
	return func(cmd *exec.Cmd) {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
}
