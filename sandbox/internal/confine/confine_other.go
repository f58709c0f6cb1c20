//go:build !linux

package confine

func apply(int64) []string { return nil }
