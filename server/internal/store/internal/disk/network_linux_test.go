package disk

import "testing"

func TestNetworkFoldersAreToldFromLocalOnes(t *testing.T) {
	const mounts = `22 1 254:0 / / rw,relatime - ext4 /dev/vda rw
31 22 0:5 / /tmp rw shared:4 - tmpfs nfs rw
36 22 0:52 / /home/ann\040-\040b rw shared:1 master:2 - nfs4 files:/export rw,vers=4.2
37 22 0:53 / /mnt/share rw - cifs //files/share rw
38 22 0:54 / /mnt/remote rw,nosuid - fuse.sshfs ann@files: rw
39 22 0:55 / /mnt/private rw - fuse.gocryptfs /srv/private rw
`
	for device, want := range map[string]string{"254:0": "", "0:5": "", "0:52": "nfs4", "0:53": "cifs", "0:54": "sshfs", "0:55": "", "0:99": ""} {
		if got := networkType(mounts, device); got != want {
			t.Errorf("device %s is %q, want %q", device, got, want)
		}
	}
}
