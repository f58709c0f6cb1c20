package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
)

// pipes are the parent's ends of a worker's standard streams. Unlike those of
// exec.Cmd, they stay open after Wait, so a killed worker's logs can be read.
type pipes struct{ stdin, stdout, stderr *os.File }

func startWithPipes(cmd *exec.Cmd) (pipes, error) {
	childIn, stdin, errIn := os.Pipe()
	stdout, childOut, errOut := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childOut, childErr)
	err := errors.Join(errIn, errOut, errErr)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, childErr
		err = cmd.Start()
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return pipes{}, err
	}
	return pipes{stdin, stdout, stderr}, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to flush, and a nil file is harmless
	}
}

// executable returns a path that starts this same program.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		// It leads to the running image even after an upgrade replaces the file.
		return "/proc/self/exe", nil
	}
	return os.Executable()
}
