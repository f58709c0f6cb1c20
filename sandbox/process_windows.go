package sandbox

import "syscall"

// ownProcessGroup keeps a Ctrl-C from reaching workers while the server drains.
func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP, HideWindow: true}
}
