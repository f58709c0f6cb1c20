package disk

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Holders lists the other processes that have one of the files locked for writing. It opens none of the files.
func Holders(paths ...string) (holders []Holder) {
	var files []string
	for _, path := range paths {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) == nil {
			files = append(files, fmt.Sprintf("%02x:%02x:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev), stat.Ino))
		}
	}
	locks, _ := os.ReadFile("/proc/locks") // without it, nobody is named
	for line := range strings.Lines(string(locks)) {
		// 1: POSIX ADVISORY WRITE 4711 fe:00:1234 120 120. One who only waits has a field more.
		fields := strings.Fields(line)
		if len(fields) != 8 || fields[3] != "WRITE" || !slices.Contains(files, fields[5]) {
			continue
		}
		pid, _ := strconv.Atoi(fields[4]) // it isn't positive for a process that we can't see
		if pid > 0 && pid != os.Getpid() && !slices.ContainsFunc(holders, func(h Holder) bool { return h.PID == pid }) {
			holders = append(holders, describe(pid))
		}
	}
	return holders
}

func describe(pid int) Holder {
	holder := Holder{PID: pid}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // the pid alone still helps
	for line := range strings.Lines(string(status)) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), ":\t"); name {
		case "Name":
			holder.Name = value
		case "State":
			holder.Stopped = strings.HasPrefix(strings.ToUpper(value), "T")
		}
	}
	return holder
}
