package disk

import (
	"os"

	"golang.org/x/sys/windows"
)

// Free returns the bytes that this user can still write on a folder's disk.
func Free(dir string) int64 {
	var free uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(name, &free, nil, nil) != nil {
		return Unlimited
	}
	return int64(min(free, Unlimited))
}

// SizeLimit returns the size beyond which this process can write to no file.
func SizeLimit() int64 { return Unlimited }

// ReadOnly reports whether a file is marked read-only. On a folder, that mark means something else.
func ReadOnly(path string) (readOnly, mount bool) {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Mode()&0o200 == 0, false
}

// Network names the kind of network file system that a folder is on, or returns "".
func Network(dir string) string {
	volume := make([]uint16, windows.MAX_LONG_PATH)
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetVolumePathName(name, &volume[0], uint32(len(volume))) != nil || windows.GetDriveType(&volume[0]) != windows.DRIVE_REMOTE {
		return ""
	}
	return "a network drive"
}
