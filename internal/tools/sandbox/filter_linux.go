package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

var auditArchitectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// deniedSyscalls are those that namespaces do not isolate (keyrings, the kernel log), that would bypass this filter
// (io_uring), or that expose much of the kernel and that no build needs.
var deniedSyscalls = []uint32{
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG,
	unix.SYS_IO_URING_SETUP, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
}

// allowedSocketFamilies are those that a network namespace confines. A vsock, for example, would reach the hypervisor.
var allowedSocketFamilies = []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}

// buildSeccompFilter returns the seccomp program in the kernel's binary format.
func buildSeccompFilter() string {
	const (
		syscallNumberOffset, architectureOffset, firstArgumentOffset = 0, 4, 16 // offsets in seccomp_data
		x32SyscallBit                                                = 0x40000000
		returnENOSYS                                                 = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	)
	var program []unix.SockFilter
	emit := func(code uint16, k uint32, jumpIfTrue, jumpIfFalse uint8) {
		program = append(program, unix.SockFilter{Code: code, K: k, Jt: jumpIfTrue, Jf: jumpIfFalse})
	}
	emitLoad := func(offset uint32) { emit(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, offset, 0, 0) }
	emitReturn := func(action uint32) { emit(unix.BPF_RET, action, 0, 0) }
	emitReturnIf := func(test uint16, k, action uint32) {
		emit(unix.BPF_JMP|test, k, 0, 1)
		emitReturn(action)
	}
	emitReturnUnlessEqual := func(k, action uint32) {
		emit(unix.BPF_JMP|unix.BPF_JEQ, k, 1, 0)
		emitReturn(action)
	}

	// 32-bit system calls have different numbers and would bypass the checks below, so they kill the process.
	emitLoad(architectureOffset)
	emitReturnUnlessEqual(auditArchitectures[runtime.GOARCH], unix.SECCOMP_RET_KILL_PROCESS)
	emitLoad(syscallNumberOffset)
	emitReturnIf(unix.BPF_JGE, x32SyscallBit, returnENOSYS)
	for _, call := range deniedSyscalls {
		emitReturnIf(unix.BPF_JEQ, call, returnENOSYS)
	}
	emitReturnUnlessEqual(unix.SYS_SOCKET, unix.SECCOMP_RET_ALLOW)
	emitLoad(firstArgumentOffset)
	for _, family := range allowedSocketFamilies {
		emitReturnIf(unix.BPF_JEQ, family, unix.SECCOMP_RET_ALLOW)
	}
	emitReturn(unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT))

	encoded, _ := binary.Append(nil, binary.NativeEndian, program) // the type has a fixed size
	return string(encoded)
}
