package inside

import (
	"errors"
	"syscall"
)

// enterNewRoot clones the host mounts that steps need, and then pivots to an empty root. Everything else is built
// afterwards, when no path can escape to the host.
func enterNewRoot(steps []Step) *builder {
	must("make mounts private", syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	b := &builder{mountFDs: map[int]int{}, readOnlyPaths: []string{"/"}}
	for i, s := range steps {
		switch s.Op {
		case OpBindReadOnly:
			b.mountFDs[i] = cloneMount(s.Data, attrReadOnly|attrNoSuid|attrNoDev)
		case OpBindWritable, OpBindScratch:
			b.mountFDs[i] = cloneMount(s.Data, attrNoSuid|attrNoDev)
		case OpBindDevice:
			b.mountFDs[i] = cloneMount(s.Data, attrReadOnly|attrNoSuid)
		default:
		}
	}
	// Any directory that exists on every host can be the mount point of the new root.
	const root = "/dev"
	mountFileSystem("tmpfs", root, syscall.MS_NODEV, "mode=755")
	// Read-only, because the host's root may write much of /proc without any capability.
	mountFileSystem("proc", root+"/proc", syscall.MS_RDONLY|syscall.MS_NODEV|syscall.MS_NOEXEC, "")
	must("enter the new root", syscall.Chdir(root))
	must("change the root", syscall.PivotRoot(".", "."))
	must("drop the old root", syscall.Unmount(".", syscall.MNT_DETACH))
	procFD, err := syscall.Open("/proc", syscall.O_RDONLY|syscall.O_DIRECTORY, 0)
	must("open /proc", err)
	b.fdsToSend = []int{procFD}
	return b
}

// cloneMount returns a detached copy of the mounts at a host path, or -1 if the path no longer exists: a toolchain may be
// removed while the court is running.
func cloneMount(path string, attributes uint64) int {
	mountFD, err := openTree(path)
	if errors.Is(err, syscall.ENOENT) {
		return -1
	}
	must("clone the mount at "+path, err)
	must("restrict "+path, setMountAttributes(uintptr(mountFD), "", atEmptyPath|atRecursive, attributes))
	return mountFD
}

func attachMount(mountFD int, path string) {
	if mountFD < 0 {
		return
	}
	var stat syscall.Stat_t
	must("examine "+path, syscall.Fstat(mountFD, &stat))
	makeParents(path)
	createMountPoint(path, stat.Mode&syscall.S_IFMT == syscall.S_IFDIR)
	must("mount "+path, moveMount(mountFD, path))
	must("close "+path, syscall.Close(mountFD))
}

func (b *builder) hidePath(path string) {
	var stat syscall.Stat_t
	switch err := syscall.Stat(path, &stat); {
	case err != nil: // a path that this process cannot reach is unreachable for the command too
	case stat.Mode&syscall.S_IFMT == syscall.S_IFDIR:
		mountFileSystem("tmpfs", path, syscall.MS_NODEV, "mode=755")
		b.readOnlyPaths = append(b.readOnlyPaths, path)
	default:
		must("hide "+path, syscall.Mount("/dev/null", path, "", syscall.MS_BIND, ""))
	}
}

func mountFileSystem(fsType, path string, flags uintptr, options string) {
	makeParents(path)
	createMountPoint(path, true)
	must("mount "+path, syscall.Mount(fsType, path, fsType, flags|syscall.MS_NOSUID, options))
}

// mountOverlay covers path with a read-only union of layer and path.
func mountOverlay(layer, path string) {
	// The options name path as ".", so its commas and colons need no escaping.
	if syscall.Chdir(path) != nil {
		return
	}
	// Without overlayfs, or on a file system that it does not support, path stays read-only as it is.
	_ = syscall.Mount("overlay", path, "overlay", syscall.MS_RDONLY|syscall.MS_NOSUID|syscall.MS_NODEV, "userxattr,lowerdir="+layer+":.")
}

func isDirectory(path string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(path, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFDIR
}

func makeParents(path string) {
	for i := 1; i < len(path); i++ {
		if path[i] == '/' {
			createMountPoint(path[:i], true)
		}
	}
}

// createMountPoint rejects a symlink, with which an earlier command could redirect a mount away from the masks over its
// secrets.
func createMountPoint(path string, isDir bool) {
	var stat syscall.Stat_t
	switch err := syscall.Lstat(path, &stat); {
	case err == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFLNK:
		must(path+" is a symlink, where a mount must go", syscall.EEXIST)
	case err == nil:
	case isDir:
		if err := syscall.Mkdir(path, 0o755); !errors.Is(err, syscall.EEXIST) {
			must("make "+path, err)
		}
	default:
		must("make "+path, writeFile(path, ""))
	}
}
