package confine

import (
	"errors"
	"fmt"
	"os"
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

func apply(memory int64) (on []string) {
	// A core dump would put the data of a run on disk.
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	if limitData(memory) == nil {
		on = append(on, Rlimit)
	}
	if dropFiles() == nil {
		on = append(on, Landlock)
	}
	if filterSystemCalls() == nil {
		on = append(on, Seccomp)
	}
	return on
}

// limitData stops an allocation too large for the worker's own watchdog to
// catch in time. The limit counts address space that Go has given back too, so
// it leaves room, and it is relative to what the runtime has mapped already.
func limitData(memory int64) error {
	if raceDetector {
		return errors.New("the race detector maps many times the heap")
	}
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var other, dataPages uint64
	if _, err := fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &dataPages); err != nil {
		return err
	}
	const threadStacks = 64 << 20
	limit := dataPages*uint64(os.Getpagesize()) + 2*uint64(memory) + threadStacks
	return unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit})
}

func dropFiles() error {
	// BestEffort would succeed on a kernel with no Landlock at all.
	if _, err := landlocksys.LandlockGetABIVersion(); err != nil {
		return err
	}
	return landlock.V6.BestEffort().Restrict()
}

// filterSystemCalls leaves what the Go runtime needs to compute and to use the
// descriptors that it has. Anything else fails with EPERM.
func filterSystemCalls() error {
	info, err := arch.GetInfo("")
	if err != nil {
		return err
	}
	allowed := slices.DeleteFunc([]string{
		"read", "write", "close", "exit", "exit_group", "restart_syscall",
		"mmap", "mmap2", "munmap", "mprotect", "madvise", "brk",
		"futex", "futex_time64", "sched_yield", "sched_getaffinity", "nanosleep", "clock_nanosleep",
		"set_robust_list", "rseq", "gettid", "getpid", "getrandom", "getrusage",
		"clock_gettime", "clock_gettime64", "gettimeofday",
		"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigreturn", "sigaltstack",
		"epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "eventfd2",
	}, func(name string) bool { _, known := info.SyscallNames[name]; return !known })
	firstArgument := func(name string, is seccomp.Operation, value int) seccomp.NameWithConditions {
		return seccomp.NameWithConditions{Name: name, Conditions: []seccomp.Condition{{Operation: is, Value: uint64(value)}}}
	}
	return seccomp.LoadFilter(seccomp.Filter{
		NoNewPrivs: true,
		Flag:       seccomp.FilterFlagTSync,
		Policy: seccomp.Policy{
			DefaultAction: seccomp.ActionErrno,
			Syscalls: []seccomp.SyscallGroup{
				// A filter can't read clone3's flags. ENOSYS sends libc back to clone.
				{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}},
				{Action: seccomp.ActionAllow, Names: allowed, NamesWithCondtions: []seccomp.NameWithConditions{
					firstArgument("clone", seccomp.BitsSet, unix.CLONE_THREAD), // threads, not processes
					firstArgument("tgkill", seccomp.Equal, os.Getpid()),        // signals to itself only
				}},
			},
		},
	})
}
