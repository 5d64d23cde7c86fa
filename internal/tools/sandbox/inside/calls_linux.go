package inside

import (
	"syscall"
	"unsafe"
)

// Constants that package syscall lacks. The numbers are the same on x86-64 and ARM64.
const (
	sysOpenTree     = 428
	sysMoveMount    = 429
	sysCloseRange   = 436
	sysMountSetattr = 442

	atCwd       = ^uintptr(99) // AT_FDCWD, which is -100
	atEmptyPath = 0x1000
	atRecursive = 0x8000

	openTreeClone      = 1
	moveMountEmptyPath = 4
	closeRangeCloexec  = 4

	attrReadOnly = 1
	attrNoSuid   = 2
	attrNoDev    = 4

	prSetNoNewPrivs      = 38
	prCapAmbient         = 47
	prCapAmbientClearAll = 4
	seccompModeFilter    = 2
)

func errnoToError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func toCString(s string) unsafe.Pointer { return unsafe.Pointer(&append([]byte(s), 0)[0]) }

func prctl(option, value uintptr, data unsafe.Pointer) error {
	_, _, errno := syscall.Syscall6(syscall.SYS_PRCTL, option, value, uintptr(data), 0, 0, 0)
	return errnoToError(errno)
}

func openTree(path string) (int, error) {
	fd, _, errno := syscall.Syscall(sysOpenTree, atCwd, uintptr(toCString(path)), openTreeClone|atRecursive)
	return int(fd), errnoToError(errno)
}

func moveMount(mountFD int, path string) error {
	_, _, errno := syscall.Syscall6(sysMoveMount, uintptr(mountFD), uintptr(toCString("")), atCwd, uintptr(toCString(path)), moveMountEmptyPath, 0)
	return errnoToError(errno)
}

func setMountAttributes(dirFD uintptr, path string, flags uintptr, attributes uint64) error {
	attr := struct{ set, _, _, _ uint64 }{set: attributes}
	_, _, errno := syscall.Syscall6(sysMountSetattr, dirFD, uintptr(toCString(path)), flags, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	return errnoToError(errno)
}

// writeFile is for /proc and tmpfs, which do not do short writes.
func writeFile(path, data string) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return err
	}
	if _, err := syscall.Write(fd, []byte(data)); err != nil {
		return err
	}
	return syscall.Close(fd)
}
