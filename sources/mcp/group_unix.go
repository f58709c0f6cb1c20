//go:build unix

package mcp

import (
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// A group is a program with all that it starts.
//
// Its leader is a shell that waits on a pipe from us and then kills the group.
// The pipe closes however we end, so not even SIGKILL leaves a server behind.
type group struct {
	id          int
	leader      *exec.Cmd // nil on a system without a shell
	leaderStdin io.Closer

	mu   sync.Mutex // guards gone, and is held while the group is signalled
	gone bool       // the group was killed, so its id may be reused
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	g := &group{}
	g.startLeader()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	if g.leader == nil {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

func (g *group) startLeader() {
	leader := exec.Command("/bin/sh", "-c", "trap '' TERM INT HUP; read _; kill -s KILL 0")
	leader.Env, leader.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if leaderStdin, err := leader.StdinPipe(); err == nil && leader.Start() == nil {
		g.id, g.leader, g.leaderStdin = leader.Process.Pid, leader, leaderStdin
	}
}

func (g *group) terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.gone {
		_ = syscall.Kill(-g.id, syscall.SIGTERM) // kill follows if this fails
	}
}

func (g *group) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gone || g.id == 0 {
		return
	}
	g.gone = true
	_ = syscall.Kill(-g.id, syscall.SIGKILL) // it fails when nothing is left
	if g.leader != nil {
		g.leaderStdin.Close()
		_ = g.leader.Wait() // it was killed
	}
}
