package app

import (
	"context"
	"time"

	"github.com/gofrs/flock"
)

const (
	// The host has an exclusive lock on hostLockFile. Every long-running process has a shared lock on workerLockFile.
	hostLockFile, workerLockFile = "court.lock", "worker.lock"
	// lockPollInterval is how often a client checks whether the host has exited.
	lockPollInterval = 50 * time.Millisecond
	// probeLockTimeout prevents a process that is suspended during a probe from blocking the others.
	probeLockTimeout      = 5 * time.Second
	probeLockPollInterval = time.Millisecond
)

// isLocked reports whether another process has locked the file at path. It probes by taking that lock briefly, so a second
// lock serialises the probes: otherwise concurrent probes would mistake each other for the holder.
func isLocked(path string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), probeLockTimeout)
	defer cancel()
	probeLock := flock.New(path + ".probe")
	defer probeLock.Close()
	_, _ = probeLock.TryLockContext(ctx, probeLockPollInterval) // on failure the result is still correct unless probes overlap

	lock := flock.New(path)
	defer lock.Close()
	isFree, err := lock.TryLock()
	return !isFree && err == nil
}
