package worker

import "syscall"

// yield lets the parent go first, if our last frame woke it on this processor.
func yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
