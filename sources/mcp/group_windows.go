package mcp

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A group is a program with all that it starts. It is a job that ends when its
// handle closes, which the system sees to however we end.
type group struct {
	job     windows.Handle
	closing sync.Once
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	if err := quoteForBatch(cmd); err != nil {
		return nil, err
	}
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

// quoteForBatch makes a command that names a batch file run it through cmd.exe, with a line quoted for that.
func quoteForBatch(cmd *exec.Cmd) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	file := cmd.Path
	if !filepath.IsAbs(file) {
		file = filepath.Join(cmd.Dir, file)
	}
	file, err := filepath.Abs(file)
	if err == nil {
		file, err = exec.LookPath(file) // adds the extension
	}
	if err != nil || !batchFile.MatchString(file) {
		return err
	}
	line, err := batchCommandLine(file, cmd.Args[1:])
	if err != nil {
		return err
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return fmt.Errorf("finding cmd.exe: %w", err)
	}
	cmd.Path, cmd.SysProcAttr = filepath.Join(system, "cmd.exe"), &syscall.SysProcAttr{CmdLine: line}
	return nil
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
