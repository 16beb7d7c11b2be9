package caps

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/procs"
)

// disk is a file system that commands can write to.
type disk struct {
	fd     int
	device uint64
	floor  int64
	// line is the free space at which commands are ended.
	line int64
	// inMemory is the cell's own tmpfs, whose size is the memory cap.
	inMemory bool
}

// WatchDisk keeps the floor on the file system of a path. inMemory is for the cell's own tmpfs.
func (m *Meter) WatchDisk(path string, inMemory bool) {
	m.space.Lock()
	defer m.space.Unlock()
	var stat unix.Stat_t
	var fs unix.Statfs_t
	if m.limits.MinFree == 0 || unix.Stat(path, &stat) != nil || m.diskOf(stat.Dev) != nil {
		return
	}
	if unix.Statfs(path, &fs) != nil || fs.Blocks == 0 || fs.Flags&unix.ST_RDONLY != 0 {
		return
	}
	d := &disk{device: stat.Dev, floor: m.limits.MinFree, inMemory: inMemory}
	if d.floor == sandbox.UsualMinFree || inMemory {
		d.floor = min(1<<30, int64(fs.Blocks)*fs.Frsize/10)
	}
	var err error
	d.fd, err = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == nil {
		m.disks = append(m.disks, d)
	}
}

func (m *Meter) diskOf(device uint64) *disk {
	for _, d := range m.disks {
		if d.device == device {
			return d
		}
	}
	return nil
}

// room is how much may still be written. Space that has been freed raises the line.
func (d *disk) room() int64 {
	var fs unix.Statfs_t
	if unix.Fstatfs(d.fd, &fs) != nil {
		return 1 << 62
	}
	free := freeSpace(&fs)
	d.line = max(d.line, lineFor(free, d.floor))
	return free - d.line
}

// freeSpace counts the free inodes as their share of the disk, since small files use those up first.
func freeSpace(fs *unix.Statfs_t) int64 {
	blocks := float64(fs.Bavail)
	if fs.Files > 0 {
		blocks = min(blocks, float64(fs.Blocks)*float64(fs.Ffree)/float64(fs.Files))
	}
	return int64(blocks) * fs.Frsize
}

// lineFor lies above the floor, by what may be written before the next look. On a disk
// that is near the floor or below it, it leaves commands a part of what is free.
func lineFor(free, floor int64) int64 {
	margin := min(max(free-floor, 0)/4, 256<<20)
	allowance := min(free/8, 128<<20)
	return min(floor+margin, free-allowance)
}

// Settle takes the disks as they are now, for a cell that holds no process.
func (m *Meter) Settle() {
	m.space.Lock()
	defer m.space.Unlock()
	for _, d := range m.disks {
		d.line = 0
		d.room()
	}
	m.hostThreads = hostThreads()
}

// Admit reports whether size more bytes fit on a device. If not, that is a breach of the floor.
func (m *Meter) Admit(device uint64, size int64) bool {
	m.space.Lock()
	defer m.space.Unlock()
	d := m.diskOf(device)
	fits := d == nil || size <= 0 || size <= d.room()
	if !fits {
		m.breach(d)
	}
	return fits
}

// breach ends every process: the kernel does not say which of them took the space.
func (m *Meter) breach(d *disk) {
	if d.inMemory {
		m.filled.Memory++
	} else {
		m.filled.Disk++
	}
	procs.Kill(os.Getpid(), procs.Any)
}

// Glance is the watchdog's quick look, at what runs out too fast for Enforce. It gives
// the time for which nothing can go far wrong.
func (m *Meter) Glance() time.Duration {
	const shortest, longest, bytesPerNanosecond = 2 * time.Millisecond, 250 * time.Millisecond, 8
	pause := longest
	m.space.Lock()
	for _, d := range m.disks {
		room := d.room()
		if room < 0 {
			m.breach(d)
			d.line = 0
		}
		pause = min(pause, time.Duration(room/bytesPerNanosecond))
	}
	// RLIMIT_NPROC does not bind root. The host's count of threads is cheap, and shows when to count the cell's.
	unbound := m.limits.Pids > 0 && !m.inCgroup() && os.Getuid() == 0
	surge := unbound && hostThreads()-m.hostThreads > m.limits.Pids
	if surge {
		m.hostThreads += max(1, m.limits.Pids/8)
	}
	m.space.Unlock()
	if surge {
		m.Enforce()
	}
	if unbound {
		pause = min(pause, 5*time.Millisecond)
	}
	return max(pause, shortest)
}

func hostThreads() int {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return int(info.Procs)
}
