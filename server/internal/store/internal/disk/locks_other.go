//go:build !linux

package disk

// Holders finds nobody here. Asking would take opening the file, and closing it would drop SQLite's locks on it.
func Holders(...string) []Holder { return nil }
