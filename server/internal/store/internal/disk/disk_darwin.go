package disk

import "golang.org/x/sys/unix"

// Network names the kind of network file system that a folder is on, or returns "".
func Network(dir string) string {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil || fs.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(fs.Fstypename[:])
}
