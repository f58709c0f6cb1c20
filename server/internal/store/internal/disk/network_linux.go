package disk

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// networkTypes are as the mount table names them, less any "fuse.".
var networkTypes = strings.Fields(`nfs nfs4 cifs smb3 smbfs 9p afs ceph ceph-fuse coda lustre gpfs beegfs glusterfs vboxsf vmhgfs-fuse
	sshfs rclone s3fs gcsfuse mountpoint-s3 blobfuse blobfuse2 juicefs davfs gvfsd-fuse`)

// Network names the kind of network file system that a folder is on, or returns "".
func Network(dir string) string {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil || unix.Major(stat.Dev) != 0 { // any other number is that of a block device
		return ""
	}
	mounts, _ := os.ReadFile("/proc/self/mountinfo") // without it, nothing is known
	return networkType(string(mounts), fmt.Sprint("0:", unix.Minor(stat.Dev)))
}

// networkType reads lines like "36 35 0:52 / /mnt rw shared:1 - nfs4 host:/export rw".
func networkType(mounts, device string) string {
	for line := range strings.Lines(mounts) {
		mount, system, _ := strings.Cut(line, " - ")
		kind, _, _ := strings.Cut(strings.TrimPrefix(system, "fuse."), " ")
		if fields := strings.Fields(mount); len(fields) > 2 && fields[2] == device && slices.Contains(networkTypes, kind) {
			return kind
		}
	}
	return ""
}
