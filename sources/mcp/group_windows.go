package mcp

import (
	"fmt"
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// inherited adds to PATH and HOME what programs can't start without on Windows.
func inherited() []string {
	return []string{"PATH", "HOME", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP"}
}

// A group is a program with all that it starts. It is a job that ends when its
// handle closes, which the system sees to however we end.
type group struct {
	job     windows.Handle
	closing sync.Once
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job: %w", err)
	}
	g := &group{job: job}
	if err := g.start(cmd); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}

func (g *group) start(cmd *exec.Cmd) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return fmt.Errorf("setting up a job: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(cmd.Process.Pid))
	if err == nil {
		err = windows.AssignProcessToJobObject(g.job, handle)
		_ = windows.CloseHandle(handle)
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return fmt.Errorf("putting it in a job: %w", err)
	}
	return nil
}

// terminate kills, since Windows has no gentler signal for a program without a console.
func (g *group) terminate() { g.kill() }

func (g *group) kill() {
	g.closing.Do(func() { _ = windows.CloseHandle(g.job) })
}
