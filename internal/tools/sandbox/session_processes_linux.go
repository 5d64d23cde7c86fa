package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"sansheng/internal/tools/sandbox/inside"
)

const (
	// allProcesses is the PID with which the init process signals every other process in its namespace.
	allProcesses = -1
	// signalTimeout limits the wait for signals to take effect. A thread in uninterruptible sleep, such as the parent of a
	// vfork, takes longer, but runs no further instruction of its program.
	signalTimeout      = 2 * time.Second
	signalPollInterval = time.Millisecond
)

// sendRequest has the init process execute steps, and returns the PID that OpRun has started. rights may be nil.
func (p *initProcess) sendRequest(steps []inside.Step, rights []byte) (pid int, err error) {
	request := inside.Encode(steps)
	var byteCount int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		byteCount, err = unix.SendmsgN(int(p.control.Fd()), request, rights, nil, unix.MSG_NOSIGNAL)
	}
	if err == nil && byteCount < len(request) {
		_, err = p.control.Write(request[byteCount:])
	}
	if err != nil {
		return 0, fmt.Errorf("send a request to the init process: %w", err)
	}
	reply := make([]byte, 2*unix.PathMax)
	byteCount, err = p.control.Read(reply)
	if err != nil {
		return 0, fmt.Errorf("read the reply of the init process: %w", err)
	}
	encodedPID, isSuccess := strings.CutPrefix(string(reply[:byteCount]), inside.ReadyMessage)
	if !isSuccess {
		return 0, errors.New(encodedPID)
	}
	return int(binary.LittleEndian.Uint64([]byte(encodedPID))), nil
}

func (p *initProcess) sendSignal(signal unix.Signal, pids ...int) error {
	var steps []inside.Step
	for _, pid := range pids {
		steps = append(steps, inside.Step{Op: inside.OpSignal, Resource: uint64(pid), Value: uint64(signal)})
	}
	_, err := p.sendRequest(steps, nil)
	return err
}

// listProcesses returns the sandbox's processes in PID order, except the init process and zombies. areStopped reports
// whether every thread is stopped.
func (p *initProcess) listProcesses() (processes []procfs.Proc, areStopped bool, err error) {
	procFS, err := openProcFS(p.procDirectory)
	if err != nil {
		return nil, false, err
	}
	candidates, err := procFS.AllProcs()
	if err != nil {
		return nil, false, err
	}
	areStopped = true
	for _, process := range candidates {
		if process.PID == 1 {
			continue
		}
		threads, _ := procFS.AllThreads(process.PID) // the process may have exited
		isAlive := false
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil && stat.State != "Z" && stat.State != "X" {
				isAlive = true
				areStopped = areStopped && strings.EqualFold(stat.State, "T")
			}
		}
		if isAlive {
			processes = append(processes, process)
		}
	}
	slices.SortFunc(processes, func(a, b procfs.Proc) int { return a.PID - b.PID })
	return processes, areStopped, nil
}

// suspendProcesses sends SIGSTOP to every process, waits until they have stopped, and returns them. The cgroup freezer would
// need a delegated cgroup, which an unprivileged user may not have.
func (p *initProcess) suspendProcesses() ([]procfs.Proc, error) {
	for deadline := time.Now().Add(signalTimeout); ; time.Sleep(signalPollInterval) {
		if err := p.sendSignal(unix.SIGSTOP, allProcesses); err != nil {
			return nil, err
		}
		processes, areStopped, err := p.listProcesses()
		if err != nil || areStopped || time.Now().After(deadline) {
			return processes, err
		}
	}
}

// killCommand kills the processes that descend from the command with commandNumber, and leaves the others suspended.
func (p *initProcess) killCommand(commandNumber uint64) {
	for deadline := time.Now().Add(signalTimeout); ; time.Sleep(signalPollInterval) {
		processes, _ := p.suspendProcesses() // after an error the session is closed, which kills every process
		var pids []int
		for _, process := range processes {
			if limits, err := process.Limits(); err == nil && limits.FileLocks == commandNumber {
				pids = append(pids, process.PID)
			}
		}
		if len(pids) == 0 || p.sendSignal(unix.SIGKILL, pids...) != nil || time.Now().After(deadline) {
			return
		}
	}
}

func describeProcesses(processes []procfs.Proc) (descriptions []Process) {
	for _, process := range processes {
		arguments, _ := process.CmdLine() // the process may have been killed
		descriptions = append(descriptions, Process{PID: process.PID, CommandLine: strings.TrimSpace(strings.Join(arguments, " "))})
	}
	return descriptions
}
