package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"sansheng/internal/tools/sandbox/inside"
)

const (
	locale = "C.UTF-8"
	// sandboxUID is the command's UID and GID, which are mapped to those of the court's process.
	sandboxUID = 1000
)

func (j *job) execute(ctx context.Context) (int, error) {
	process, err := j.startInit(ctx)
	if err != nil {
		return 0, err
	}
	return process.wait()
}

// initProcess is the init process of a sandbox, and the host's resources that last as long as it does.
type initProcess struct {
	cmd           *exec.Cmd
	control       *os.File
	procDirectory *os.File
	// cleanups are called in reverse order after the process has exited.
	cleanups []func()
}

// wait returns the exit code of the init process, which exits only after all the other processes in its PID namespace have.
func (p *initProcess) wait() (int, error) {
	defer p.runCleanups()
	return waitForExit(p.cmd)
}

func (p *initProcess) runCleanups() {
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
}

// startInit creates the sandbox and executes its plan. The init process is killed when ctx ends.
func (j *job) startInit(ctx context.Context) (*initProcess, error) {
	p := &initProcess{}
	plan, err := p.preparePlan(j)
	if err == nil {
		err = p.createNamespaces(ctx, j)
	}
	if err != nil {
		p.runCleanups()
		return nil, err
	}
	if err := p.executePlan(ctx, j, plan); err != nil {
		_ = p.cmd.Process.Kill()
		_, _ = p.wait()
		return nil, err
	}
	return p, nil
}

func (p *initProcess) preparePlan(j *job) ([]inside.Step, error) {
	removeMountPoints, err := j.trackMountPoints()
	if err != nil {
		return nil, err
	}
	p.cleanups = append(p.cleanups, removeMountPoints)
	scratchSteps, err := j.planScratchDirectories()
	if err != nil {
		return nil, err
	}
	plan := j.buildPlan(scratchSteps)
	// /tmp persists between commands, and a symlink left there would block a later command's mount.
	removeFromTmp, err := trackMissingPaths(j.tmp, listPathsInTmp(plan))
	if err != nil {
		return nil, err
	}
	p.cleanups = append(p.cleanups, removeFromTmp)
	return plan, nil
}

func (p *initProcess) createNamespaces(ctx context.Context, j *job) error {
	socketFDs, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	p.control = os.NewFile(uintptr(socketFDs[0]), "sandbox")
	p.cleanups = append(p.cleanups, func() { _ = p.control.Close() })
	childEnd := os.NewFile(uintptr(socketFDs[1]), "court")
	defer func() { _ = childEnd.Close() }()
	p.cmd = newInitCommand(ctx, childEnd)
	if err := j.start(p.cmd); err != nil {
		return fmt.Errorf("create namespaces: %w", err)
	}
	return nil
}

// executePlan sends plan to the init process, and starts the limit monitor and the proxy.
func (p *initProcess) executePlan(ctx context.Context, j *job, plan []inside.Step) error {
	receivedFiles, err := sendPlan(p.control, plan)
	ctx, cancel := context.WithCancel(ctx)
	var goroutines sync.WaitGroup
	p.cleanups = append(p.cleanups, func() {
		cancel()
		goroutines.Wait()
		for _, file := range receivedFiles {
			_ = file.Close()
		}
	})
	if err != nil {
		return err
	}
	p.procDirectory = receivedFiles[0]
	goroutines.Go(func() { j.monitorLimits(ctx, func() (int64, int64) { return j.measureUsage(p.procDirectory) }) })
	if !j.needsListener() {
		return nil
	}
	listener, err := net.FileListener(receivedFiles[1])
	if err == nil {
		goroutines.Go(func() { j.serveHTTP(ctx, listener) })
	}
	return err
}

// listPathsInTmp returns the paths that steps create in /tmp, relative to it.
func listPathsInTmp(steps []inside.Step) (paths []string) {
	for _, step := range steps {
		if path, ok := strings.CutPrefix(step.Path, "/tmp/"); ok && step.Op != inside.OpHide {
			paths = append(paths, path)
		}
	}
	return paths
}

// newInitCommand runs this binary as the init process of new namespaces, where package inside takes over.
func newInitCommand(ctx context.Context, control *os.File) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args, cmd.Dir = []string{"init"}, "/"
	cmd.Env = []string{inside.InitEnvVar + "=1", "GOMAXPROCS=1"}
	cmd.ExtraFiles = []*os.File{control}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: sandboxUID, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: sandboxUID, HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_RESOURCE},
		Setsid:      true,
	}
	return cmd
}

// sendPlan sends steps, and returns the descriptors that the init process sends back once the command runs.
func sendPlan(control *os.File, steps []inside.Step) (receivedFiles []*os.File, err error) {
	if _, err := control.Write(inside.Encode(steps)); err != nil {
		return nil, err
	}
	const maxDescriptors = 2 // /proc and the proxy's listener
	reply, rights := make([]byte, 2*unix.PathMax), make([]byte, unix.CmsgSpace(maxDescriptors*unix.SizeofInt))
	var n, rightsSize, flags int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, rightsSize, flags, _, err = unix.Recvmsg(int(control.Fd()), reply, rights, unix.MSG_CMSG_CLOEXEC)
	}
	switch {
	case err != nil:
		return nil, err
	case n == 0:
		return nil, errors.New("the sandbox init process exited before replying")
	case string(reply[:n]) != inside.ReadyMessage:
		return nil, errors.New(string(reply[:n]))
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsSize])
	if err != nil || len(messages) != 1 || flags&unix.MSG_CTRUNC != 0 {
		return nil, unix.EMFILE // the kernel drops descriptors that exceed the process's limit
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		receivedFiles = append(receivedFiles, os.NewFile(uintptr(fd), "sandbox"))
	}
	return receivedFiles, err
}

func openProcFS(directory *os.File) (procfs.FS, error) {
	return procfs.NewFS(fmt.Sprintf("/proc/self/fd/%d", directory.Fd()))
}

// measureUsage reads the sandbox's /proc. A process that exits during the scan is ignored.
func (j *job) measureUsage(proc *os.File) (memory, taskCount int64) {
	procFS, err := openProcFS(proc)
	if err != nil {
		return 0, 0
	}
	processes, _ := procFS.AllProcs()
	if int64(len(processes)) > j.limits.taskCount {
		return 0, int64(len(processes))
	}
	residentBytes := make([]int64, len(processes))
	for i, p := range processes {
		if stat, err := p.Stat(); err == nil && p.PID != 1 {
			residentBytes[i] = int64(stat.ResidentMemory())
			memory += residentBytes[i]
			taskCount += int64(stat.NumThreads)
		}
	}
	// RSS overcounts pages shared by forked processes. PSS does not, but is slow, so it is read only over the limit.
	if memory > j.limits.memoryBytes {
		for i, p := range processes {
			if rollup, err := p.ProcSMapsRollup(); err == nil && p.PID != 1 {
				memory += int64(rollup.Pss) - residentBytes[i]
			}
		}
	}
	return memory, taskCount
}
