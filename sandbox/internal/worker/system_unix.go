//go:build unix

package worker

import (
	"os"
	"syscall"
	"time"
)

// input returns standard input under Go's poller, so that the thread that
// reads a frame is the one that runs it.
func input() *os.File {
	if syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin
	}
	return os.NewFile(uintptr(syscall.Stdin), "stdin")
}

func cpuTime() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}
