package confine

import "testing"

func TestASecondMountOfAGrantIsFound(t *testing.T) {
	mounts := parseMounts(`1 0 8:1 / / rw - ext4 /dev/a rw
2 1 8:1 /nix/store /nix/store ro - ext4 /dev/a rw
3 1 0:30 /home /home rw - btrfs /dev/b rw
4 1 0:30 /srv /srv rw - btrfs /dev/b rw
5 1 0:30 /home/a\040b /mnt/copy rw - btrfs /dev/b rw
6 1 8:1 /opt/x/part /mnt/part rw - ext4 /dev/a rw
`)
	for path, want := range map[string]bool{
		"/home/a b/project": true, "/mnt/copy": true, "/opt/x/part": true,
		"/home/a": false, "/srv/a b": false, "/nix/store": false, "/opt/x": false,
	} {
		if got := hasSecondPath(path, mounts); got != want {
			t.Errorf("%s: %v", path, got)
		}
	}
}
