package confine

import (
	"os"
	"strconv"
	"strings"

	"nullray/sandbox"
)

// writableRoots are the read-write grants, less the cell's own folders.
func (c *Cell) writableRoots() (roots []string) {
	for _, grant := range c.Policy.Grants {
		if grant.Access == sandbox.Write {
			roots = append(roots, grant.Path)
		}
	}
	return roots
}

// watchDisks puts each file system that commands can write to under the floor of free space.
func (c *Cell) watchDisks() {
	c.Meter.WatchDisk(c.TempDir(), c.Method == sandbox.Namespaces)
	for _, path := range append(c.writableRoots(), c.Home()) {
		c.Meter.WatchDisk(path, false)
	}
	for _, cache := range c.overlaid {
		c.Meter.WatchDisk(cache.Host, false)
	}
	for _, point := range mountPoints() {
		if c.Policy.Writable(point) {
			c.Meter.WatchDisk(point, false)
		}
	}
}

func mountPoints() (points []string) {
	text, _ := os.ReadFile("/proc/self/mounts")
	for line := range strings.Lines(string(text)) {
		// Spaces and backslashes are in octal there, as a Go string may have them.
		if fields := strings.Split(line, " "); len(fields) > 1 {
			point, _ := strconv.Unquote(`"` + strings.ReplaceAll(fields[1], `"`, `\"`) + `"`)
			points = append(points, point)
		}
	}
	return points
}
