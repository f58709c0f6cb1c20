package sandbox

import (
	"fmt"
	"os"
)

// residentBytes leaves out the pages of the executable, which all workers share.
func residentBytes(pid int) (int64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	var size, resident, shared int64
	_, err = fmt.Sscan(string(statm), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize()), err
}
