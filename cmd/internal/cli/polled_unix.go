//go:build unix

package cli

import (
	"io"
	"os"
	"syscall"
)

// polled puts a pipe or socket under Go's poller. The thread that reads a
// request can then run it too, which saves waking another.
func polled(in io.Reader, outputs ...io.Writer) (_ io.Reader, restore func()) {
	restore = func() {}
	f, ok := in.(*os.File)
	if !ok {
		return in, restore
	}
	info, err := f.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return in, restore
	}
	for _, w := range outputs {
		if out, ok := w.(*os.File); ok {
			if other, err := out.Stat(); err != nil || os.SameFile(info, other) {
				return in, restore // its writes would stop blocking too
			}
		}
	}
	syscall.ForkLock.RLock() // no worker may inherit the copy
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Dup(int(f.Fd()))
	if err != nil {
		return in, restore
	}
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true) // if it fails, the copy reads as the original did
	copied := os.NewFile(uintptr(fd), f.Name())
	return copied, func() {
		copied.Close()
		_ = syscall.SetNonblock(int(f.Fd()), false) // for whoever shares the pipe
	}
}
