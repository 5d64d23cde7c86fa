package packages

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/packages/registry"
	"sansheng/internal/tools/sandbox"
)

const (
	// unpinnedLifetime is how long an entry is used if a later installation could select other versions.
	unpinnedLifetime = 7 * 24 * time.Hour
	// partialLifetime is how long an entry is used if a part of its job has failed.
	partialLifetime = time.Hour
	// failureLifetime is how long a manifest's failure is reported without another attempt.
	failureLifetime = 10 * time.Minute
	// probeLifetime is how long a change of toolchain or registry can go unnoticed.
	probeLifetime = time.Minute
)

// toolchainNames has the programs that each ecosystem needs.
var toolchainNames = map[edict.Ecosystem]string{edict.Pip: "Python 3 (pip)", edict.Npm: "Node.js (npm)", edict.Go: "go", edict.Cargo: "cargo"}

// memo is a value that is valid until expiresAt.
type memo[T any] struct {
	value     T
	expiresAt time.Time
}

// sharedCall is a running job, which every caller that needs its result waits for.
type sharedCall struct {
	// waiterCount is guarded by Installer.mutex.
	waiterCount int
	cancel      context.CancelFunc
	// done is closed after entry or err is set.
	done  chan struct{}
	entry *entry
	err   error
}

// acquireEntry returns the locked cache entry of j, which it installs if necessary. isCached is also true for a memoised failure.
func (i *Installer) acquireEntry(ctx context.Context, j *job) (e *entry, isCached bool, err error) {
	environment, err := i.describeEnvironment(ctx, j)
	if err != nil {
		return nil, false, err
	}
	key := hashStrings(j.getDigest(), environment, runtime.GOOS, runtime.GOARCH)
	if e := i.cache.findEntry(key, i.now()); e != nil {
		return e, true, nil
	}
	if failure, ok := i.failures.Get(key); ok && j.manifest != "" && i.now().Before(failure.expiresAt) {
		return nil, true, failure.value
	}
	call := i.joinCall(ctx, j, key)
	defer i.leaveCall(call, key)
	select {
	case <-ctx.Done():
		return nil, false, ctx.Err()
	case <-call.done:
	}
	if call.err != nil {
		return nil, false, call.err
	}
	e, err = openEntry(call.entry.directory)
	return e, false, err
}

// joinCall returns the running call for key, or starts one. The call continues until every caller has left it.
func (i *Installer) joinCall(ctx context.Context, j *job, key string) *sharedCall {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if call := i.calls[key]; call != nil {
		call.waiterCount++
		return call
	}
	callCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	call := &sharedCall{waiterCount: 1, cancel: cancel, done: make(chan struct{})}
	i.calls[key] = call
	go func() {
		defer close(call.done)
		// Another call may have finished since the caller's lookup.
		call.entry = i.cache.findEntry(key, i.now())
		if call.entry != nil {
			return
		}
		call.entry, call.err = i.runJob(callCtx, j, key)
		if call.err != nil && callCtx.Err() == nil && j.manifest != "" {
			i.failures.Add(key, memo[error]{call.err, i.now().Add(failureLifetime)})
		}
	}()
	return call
}

// leaveCall ends the caller's wait. The last caller stops the job, and releases the call's own lock on the entry.
func (i *Installer) leaveCall(call *sharedCall, key string) {
	i.mutex.Lock()
	call.waiterCount--
	isLast := call.waiterCount == 0
	if isLast {
		delete(i.calls, key)
	}
	i.mutex.Unlock()
	if !isLast {
		return
	}
	call.cancel()
	<-call.done
	if call.entry != nil {
		call.entry.release()
	}
}

// describeEnvironment returns the version of the toolchain that j uses, and the identity of its registries.
func (i *Installer) describeEnvironment(ctx context.Context, j *job) (string, error) {
	return i.memoiseProbe(hashStrings(j.toolchainScript, j.mountedState), func() (string, error) {
		gateway, err := registry.NewGateway(j.ecosystem, i.options.Env)
		if err != nil {
			return "", err
		}
		defer gateway.Close()
		result, err := i.runProbe(ctx, nil, sandbox.Command{Script: j.toolchainScript, Mounts: j.mounts})
		if err != nil {
			return "", err
		}
		if result.ExitCode != 0 {
			return "", requestError{i18n.PackagesManagerMissing.Err(toolchainNames[j.ecosystem], formatOutputTail(result.Output))}
		}
		return hashStrings(result.Output, gateway.Identity()), nil
	})
}

// isSatisfiedByHost reports whether commands have the packages of j without an installation.
func (i *Installer) isSatisfiedByHost(ctx context.Context, j *job) bool {
	if j.hostCheckScript == "" {
		return false
	}
	exitCode, err := i.memoiseProbe(j.getDigest(), func() (string, error) {
		result, err := i.runProbe(ctx, j.files, sandbox.Command{Script: j.hostCheckScript})
		return fmt.Sprint(result.ExitCode), err
	})
	return err == nil && exitCode == "0"
}

// memoiseProbe returns the result of probe, which it keeps for probeLifetime unless it is an error.
func (i *Installer) memoiseProbe(key string, probe func() (string, error)) (string, error) {
	if previous, ok := i.probes.Get(key); ok && i.now().Before(previous.expiresAt) {
		return previous.value, nil
	}
	value, err := probe()
	if err == nil {
		i.probes.Add(key, memo[string]{value, i.now().Add(probeLifetime)})
	}
	return value, err
}

// runProbe runs command, with no network, in a temporary directory that has files.
func (i *Installer) runProbe(ctx context.Context, files map[string][]byte, command sandbox.Command) (sandbox.Result, error) {
	e, err := i.cache.createIncompleteEntry("probe")
	if err != nil {
		return sandbox.Result{}, err
	}
	defer e.remove()
	return i.runScript(ctx, e, files, command)
}
