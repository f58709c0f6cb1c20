//go:build !linux && !darwin && !windows

package disk

// Free returns the bytes that this user can still write on a folder's disk.
func Free(string) int64 { return Unlimited }

// SizeLimit returns the size beyond which this process can write to no file.
func SizeLimit() int64 { return Unlimited }

// ReadOnly reports whether a file or folder takes no writes, and whether that is so for its whole mount.
func ReadOnly(string) (readOnly, mount bool) { return false, false }

// Network names the kind of network file system that a folder is on, or returns "".
func Network(string) string { return "" }
