//go:build linux || darwin

package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Free returns the bytes that this user can still write on a folder's disk.
func Free(dir string) int64 {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return Unlimited
	}
	if fs.Files > 0 && fs.Ffree == 0 { // no file can be made
		return 0
	}
	blocks := fs.Bavail
	if os.Geteuid() == 0 { // root may use the reserve
		blocks = fs.Bfree
	}
	return int64(min(blocks*uint64(fs.Bsize), Unlimited))
}

// SizeLimit returns the size beyond which this process can write to no file.
func SizeLimit() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) != nil {
		return Unlimited
	}
	return int64(min(limit.Cur, Unlimited))
}

// ReadOnly reports whether a file or folder that exists takes no writes from this user, and whether that is so for its whole mount.
func ReadOnly(path string) (readOnly, mount bool) {
	err := unix.Access(path, unix.W_OK)
	mount = errors.Is(err, unix.EROFS)
	return mount || errors.Is(err, os.ErrPermission), mount
}
