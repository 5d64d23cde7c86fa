package inside

import (
	"errors"
	"sync"
	"syscall"
)

// rlimitLocks is RLIMIT_LOCKS, which package syscall lacks.
const rlimitLocks = 10

// sessionServer starts the commands of a session, and reports their exit codes.
type sessionServer struct {
	env []string
	// mu guards statusFDs, which maps the PID of each running shell to the pipe that receives its exit code.
	mu        sync.Mutex
	statusFDs map[int]int
	// childStarted wakes reapChildren.
	childStarted chan struct{}
}

// serveSession handles requests until the court closes the socket. It must run on the thread that has dropped its privileges.
func serveSession(env []string) {
	s := &sessionServer{env: env, statusFDs: map[int]int{}, childStarted: make(chan struct{}, 1)}
	go s.reapChildren()
	for {
		steps, fds := receiveRequest()
		var pid int
		for _, step := range steps {
			if step.Op == OpRun {
				pid = s.startCommand(step, fds[0], fds[1])
			} else {
				_ = syscall.Kill(int(step.Resource), syscall.Signal(step.Value)) // the process may have exited
			}
		}
		_, err := syscall.Write(controlFD, appendUint64([]byte(ReadyMessage), uint64(pid)))
		must("reply", err)
	}
}

func receiveRequest() (steps []Step, fds []int) {
	const maxDescriptors, descriptorBytes = 2, 4
	header, rights := make(message, uint64Size), make([]byte, syscall.CmsgSpace(maxDescriptors*descriptorBytes))
	byteCount, rightsSize, err := 0, 0, error(syscall.EINTR)
	for errors.Is(err, syscall.EINTR) {
		byteCount, rightsSize, _, _, err = syscall.Recvmsg(controlFD, header, rights, syscall.MSG_CMSG_CLOEXEC|syscall.MSG_WAITALL)
	}
	if byteCount != uint64Size {
		syscall.Exit(1)
	}
	controlMessages, err := syscall.ParseSocketControlMessage(rights[:rightsSize])
	must("receive descriptors", err)
	if len(controlMessages) > 0 {
		fds, err = syscall.ParseUnixRights(&controlMessages[0])
		must("receive descriptors", err)
	}
	return receiveMessage(header.readUint64()).readSteps(), fds
}

func (s *sessionServer) startCommand(step Step, outputFD, statusFD int) (pid int) {
	var limit syscall.Rlimit
	must("read RLIMIT_LOCKS", syscall.Getrlimit(rlimitLocks, &limit))
	limit.Cur = step.Value
	must("set RLIMIT_LOCKS", syscall.Setrlimit(rlimitLocks, &limit))
	s.mu.Lock()
	defer s.mu.Unlock()
	pid = startShell(step, s.env, uintptr(outputFD), uintptr(outputFD))
	must("close the output pipe", syscall.Close(outputFD))
	s.statusFDs[pid] = statusFD
	select {
	case s.childStarted <- struct{}{}:
	default:
	}
	return pid
}

func (s *sessionServer) reapChildren() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-s.childStarted
		}
		s.mu.Lock()
		if statusFD, isShell := s.statusFDs[pid]; isShell {
			_, _ = syscall.Write(statusFD, []byte{byte(getExitCode(status))}) // the court does not wait for a background command
			_ = syscall.Close(statusFD)
			delete(s.statusFDs, pid)
		}
		s.mu.Unlock()
	}
}
