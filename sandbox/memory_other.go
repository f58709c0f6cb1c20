//go:build !linux

package sandbox

import psutil "github.com/shirou/gopsutil/v4/process"

func residentBytes(pid int) (int64, error) {
	info, err := (&psutil.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0, err
	}
	return int64(info.RSS), nil
}
