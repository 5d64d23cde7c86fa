package inside

import (
	"errors"
	"syscall"
	"unsafe"
)

// controlFD is the socket to the court.
const controlFD = 3

// Package initialisation stays on one thread, so the privileges dropped on that thread are dropped for the command.
func init() {
	if _, isSet := syscall.Getenv(InitEnvVar); !isSet || syscall.Getpid() != 1 {
		return
	}
	steps := receiveMessage(receiveMessage(uint64Size).readUint64()).readSteps()
	// The socket closes however the court exits, and the kernel kills a PID namespace when its init process exits.
	// A session detects that when it reads the next request.
	isSession := steps[len(steps)-1].Op == OpServe
	if !isSession {
		go func() { receiveMessage(1) }()
	}

	// If the machine runs out of memory, the kernel kills the command before the court.
	must("set the OOM score", writeFile("/proc/self/oom_score_adj", "1000"))
	must("forbid new privileges", prctl(prSetNoNewPrivs, 1, nil))
	// The command runs as the same user, so it could otherwise trace this process, which keeps its capabilities.
	must("forbid tracing", prctl(syscall.PR_SET_DUMPABLE, 0, nil))
	must("forbid nested namespaces", writeFile("/proc/sys/user/max_user_namespaces", "0"))
	must("name the host", syscall.Sethostname([]byte("sandbox")))
	enableLoopback()
	b := enterNewRoot(steps)
	for i, step := range steps {
		b.executeStep(i, step)
	}
	must("report", syscall.Sendmsg(controlFD, []byte(ReadyMessage), syscall.UnixRights(b.fdsToSend...), nil, 0))
	if isSession {
		serveSession(b.env)
	}
	syscall.Exit(reapChildren(b.commandPID))
}

func receiveMessage(n uint64) *message {
	m := make(message, n)
	for rest := m; len(rest) > 0; {
		byteCount, err := syscall.Read(controlFD, rest)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if byteCount <= 0 {
			syscall.Exit(1)
		}
		rest = rest[byteCount:]
	}
	return &m
}

// must exits on any failure, so that a command never runs partially confined.
func must(operation string, err error) {
	if err != nil {
		_, _ = syscall.Write(controlFD, []byte(operation+": "+err.Error()))
		syscall.Exit(1)
	}
}

// builder holds the state of the sandbox during setup.
type builder struct {
	// mountFDs are the detached copies of host mounts, by step index.
	mountFDs map[int]int
	// readOnlyPaths are the mounts to make read-only once they are populated.
	readOnlyPaths []string
	fdsToSend     []int
	env           []string
	commandPID    int
}

func (b *builder) executeStep(i int, s Step) {
	switch s.Op {
	case OpBindReadOnly, OpBindWritable, OpBindDevice:
		attachMount(b.mountFDs[i], s.Path)
	case OpBindScratch:
		if isDirectory(s.Path) {
			attachMount(b.mountFDs[i], s.Path)
		}
	case OpMountOverlay:
		mountOverlay(s.Data, s.Path)
	case OpMakeDirectory:
		makeParents(s.Path)
		createMountPoint(s.Path, true)
	case OpHide:
		b.hidePath(s.Path)
	case OpSymlink:
		makeParents(s.Path)
		if err := syscall.Symlink(s.Data, s.Path); !errors.Is(err, syscall.EEXIST) {
			must("link "+s.Path, err)
		}
	case OpWriteFile:
		makeParents(s.Path)
		must("write "+s.Path, writeFile(s.Path, s.Data))
	case OpMountTmpfs:
		mountFileSystem("tmpfs", s.Path, syscall.MS_NODEV, s.Data)
	case OpMountDevpts:
		mountFileSystem("devpts", s.Path, syscall.MS_NOEXEC, "newinstance,ptmxmode=0666,max=64")
	case OpListen:
		b.fdsToSend = append(b.fdsToSend, listenForProxy())
	case OpSetRlimit:
		var limit syscall.Rlimit
		must("read a limit", syscall.Getrlimit(int(s.Resource), &limit))
		limit.Max = min(limit.Max, s.Value)
		limit.Cur = limit.Max
		must("set a limit", syscall.Setrlimit(int(s.Resource), &limit))
	case OpLoadSeccomp:
		program := syscall.SockFprog{Len: uint16(len(s.Data) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(unsafe.StringData(s.Data)))}
		must("filter system calls", prctl(syscall.PR_SET_SECCOMP, seccompModeFilter, unsafe.Pointer(&program)))
	case OpSetEnv:
		b.env = append(b.env, s.Data)
	case OpChdir:
		must("enter "+s.Path, syscall.Chdir(s.Path))
	case OpRun:
		b.dropPrivileges()
		b.commandPID = startShell(s, b.env, 1, 2)
	case OpServe:
		b.dropPrivileges()
	case OpSignal: // valid only in a request
	}
}

func (b *builder) dropPrivileges() {
	for _, path := range b.readOnlyPaths {
		must("remount read-only "+path, setMountAttributes(atCwd, path, 0, attrReadOnly))
	}
	// The command's user is not root in the namespace, so without ambient capabilities it starts with none.
	must("drop capabilities", prctl(prCapAmbient, prCapAmbientClearAll, nil))
	// The court may itself have inherited descriptors, which must not reach the command.
	_, _, errno := syscall.Syscall(sysCloseRange, controlFD, uintptr(^uint32(0)), closeRangeCloexec)
	must("close descriptors", errnoToError(errno))
}

// startShell executes an OpRun step.
func startShell(step Step, env []string, stdoutFD, stderrFD uintptr) (pid int) {
	pid, err := syscall.ForkExec(step.Path, []string{step.Path, step.Data}, &syscall.ProcAttr{
		Env: env, Files: []uintptr{0, stdoutFD, stderrFD}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	must("run "+step.Path, err)
	return pid
}

// reapChildren reaps orphans until the command exits, and returns its status as a shell would.
func reapChildren(commandPID int) int {
	for {
		var status syscall.WaitStatus
		if pid, _ := syscall.Wait4(-1, &status, 0, nil); pid == commandPID {
			return getExitCode(status)
		}
	}
}

func getExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func enableLoopback() {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0)
	must("open a socket", err)
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request)))
	must("enable the loopback interface", errnoToError(errno))
}

func listenForProxy() int {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	must("open a socket", err)
	must("bind the proxy", syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: ProxyPort}))
	must("listen", syscall.Listen(fd, syscall.SOMAXCONN))
	return fd
}
