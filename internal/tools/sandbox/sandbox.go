// Package sandbox runs a shell command that sees only toolchains and its workspace.
//
//	box := sandbox.New(sandbox.Options{HiddenPaths: []string{courtHome}, Env: os.Getenv})
//	result, err := box.Run(ctx, sandbox.Command{Script: "go test ./...", Dir: workspace, CacheDir: cacheDir})
//
// There is no fallback: if the system cannot confine a command, the command is rejected with the reason. docs/reference/sandbox.md
// lists the guarantees on each platform.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/egress"
)

// Options configures which host paths a sandbox exposes.
type Options struct {
	// HiddenPaths are not visible even inside a toolchain. A Command's own directories may be below them.
	HiddenPaths []string
	// ToolchainDirs are exposed read-only, in addition to the toolchains that are detected.
	ToolchainDirs []string
	// Env reads the host's environment, to find the toolchains, the proxy and the CA certificates. Nil means os.Getenv.
	Env func(string) string
}

// Mount exposes a host file or directory read-only.
type Mount struct {
	Host string
	// Target is relative to the workspace, or absolute. If an absolute Target resolves to Host, Host is mounted at its
	// real path and the symlinks that lead there are reproduced. macOS supports no other absolute Target.
	Target string
}

// Command is one script and what it may use.
type Command struct {
	// Script is run by bash, or by sh where there is no bash.
	Script string
	// Dir is the workspace: writable, and the working directory. Run one command in it at a time.
	Dir string
	// DirAlias is the host directory that Dir is a copy of, if any. Absolute paths below it lead to the
	// workspace's files. It has no effect on macOS.
	DirAlias string
	// CacheDir holds the command's home and /tmp, which persist in it. If it is empty, they last for one command.
	CacheDir string
	// BuildCacheDir holds Go's build cache, and is created if it is missing. Commands may share it concurrently, and each can
	// modify what the others read. If it is empty, the build cache is in the command's home.
	BuildCacheDir string
	Mounts        []Mount
	// ScratchDirectories are writable, and are stored in CacheDir. Each is relative to the workspace and directly inside one
	// of Mounts. They have no effect on macOS.
	ScratchDirectories []string
	// Env is NAME=value pairs, which override the sandbox's own.
	Env   []string
	Stdin io.Reader
	// Stdout, if set, receives the standard output with no size limit. [Result.Output] then has only the standard error.
	Stdout io.Writer
	// AllowNetwork grants access to the public internet, through a proxy.
	AllowNetwork bool
	// Service, if set, serves the command's HTTP requests below the URL in [ServiceURLVariable], with that prefix removed.
	Service http.Handler
	// Timeout is DefaultTimeout if zero.
	Timeout time.Duration
}

// GetHomeDirectory returns the host path of the command's $HOME. CacheDir must not be empty.
func (c Command) GetHomeDirectory() string { return filepath.Join(c.CacheDir, "home") }

// Result is the outcome of a command.
type Result struct {
	// ExitCode is the exit status, or 128 plus the number of the fatal signal. It is not 0 if StopReason is set.
	ExitCode int
	// Output is stdout and stderr in order, as valid UTF-8. The middle of a long output is omitted.
	Output string
	// FullOutput is set if Output omits anything. Its own middle is omitted above 4 MiB.
	FullOutput string
	// StopReason tells a model which limit ended the command, if one did.
	StopReason string
	Duration   time.Duration
}

// Sandbox runs commands, and is safe for concurrent use.
type Sandbox struct {
	options Options
	limits  limits
	egress  *egress.Client
	// Only successes are cached, because the cause of a failure may be transient or get fixed.
	cachedHost atomic.Pointer[host]
	ready      atomic.Bool
}

// New returns a sandbox. It inspects the host on first use.
func New(options Options) *Sandbox {
	if options.Env == nil {
		options.Env = os.Getenv
	}
	return &Sandbox{options: options, limits: defaultLimits, egress: newEgressClient(egress.Options{Env: options.Env})}
}

func (s *Sandbox) loadHost() (*host, error) {
	if cached := s.cachedHost.Load(); cached != nil {
		return cached, nil
	}
	h, err := inspectHost(s.options)
	if err != nil {
		return nil, err
	}
	s.cachedHost.Store(h)
	return h, nil
}

// CheckReady returns nil if commands can run, and otherwise an error with the cause and how to fix it. After a failure, the
// next call probes again.
func (s *Sandbox) CheckReady(ctx context.Context) error {
	if s.ready.Load() {
		return nil
	}
	err := s.probe(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		s.ready.Store(true)
	}
	return err
}

func (s *Sandbox) probe(ctx context.Context) error {
	const maxProbeOutputBytes = 300
	if err := checkPlatform(); err != nil {
		return err
	}
	if _, err := s.loadHost(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "sandbox-")
	if err != nil {
		return i18n.SandboxNotStarted.Err(err)
	}
	defer removeTempDir(dir)
	result, err := s.run(ctx, Command{Script: "true", Dir: dir})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("exit status %d: %s", result.ExitCode, textutil.TruncateLine(result.StopReason+result.Output, maxProbeOutputBytes))
	}
	if err != nil {
		return i18n.SandboxStartFailed.Err(err, diagnoseHost())
	}
	return nil
}

// Run returns once the command and all its descendants have exited. A command that fails or exceeds a limit yields a Result;
// an error means that it could not be run, or that ctx ended.
func (s *Sandbox) Run(ctx context.Context, command Command) (Result, error) {
	if err := s.validateCommand(ctx, command); err != nil {
		return Result{}, err
	}
	result, err := s.run(ctx, command)
	if err != nil && ctx.Err() == nil {
		err = i18n.SandboxNotStarted.Err(err)
	}
	return result, err
}

func (s *Sandbox) validateCommand(ctx context.Context, command Command) error {
	if err := s.CheckReady(ctx); err != nil {
		return err
	}
	if len(command.Script) > MaxScriptBytes || strings.ContainsRune(command.Script, 0) {
		return i18n.SandboxBadScript.Invalid(MaxScriptBytes)
	}
	return nil
}

func (s *Sandbox) run(ctx context.Context, command Command) (Result, error) {
	startTime := time.Now()
	if command.CacheDir == "" {
		var err error
		command.CacheDir, err = os.MkdirTemp("", "sandbox-")
		if err != nil {
			return Result{}, err
		}
		defer removeTempDir(command.CacheDir)
	}
	j, err := s.prepareJob(command)
	if err != nil {
		return Result{}, err
	}
	timeout := cmp.Or(command.Timeout, DefaultTimeout)
	runCtx, cancel := context.WithTimeoutCause(ctx, timeout, newTimeoutError(timeout))
	defer cancel()
	runCtx, j.stop = context.WithCancelCause(runCtx)
	defer j.stop(nil)
	j.output = &outputBuffer{maxBytes: s.limits.outputBytes, stop: j.stop}

	exitCode, err := j.execute(runCtx)
	result := Result{ExitCode: exitCode, Output: j.output.String(), FullOutput: j.output.formatFull(), Duration: time.Since(startTime)}
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	if limitErr, ok := errors.AsType[limitError](context.Cause(runCtx)); ok {
		result.ExitCode, result.StopReason = cmp.Or(exitCode, exitCodeKilled), limitErr.Error()
		return result, nil
	}
	if exitCode == exitCodeFileTooLarge {
		result.StopReason = newFileSizeError(s.limits.fileBytes).Error()
	}
	return result, err
}

// removeTempDir removes dir. Files that a command made unremovable are left to the system's temporary file cleanup.
func removeTempDir(dir string) { _ = os.RemoveAll(dir) }

// job is a command whose paths are checked and free of symlinks.
type job struct {
	Command
	host *host
	// symlinks maps each symlink that leads to a toolchain or a mount to its real target.
	symlinks  map[string]string
	limits    limits
	egress    *egress.Client
	home, tmp string
	// goCache is empty if the command has no BuildCacheDir.
	goCache string
	// logDirectory holds the scripts and logs of a [Session]. It is empty for a single command.
	logDirectory string
	// servicePath is the URL path of Service.
	servicePath string
	output      *outputBuffer
	stop        context.CancelCauseFunc
}

func (s *Sandbox) prepareJob(command Command) (*job, error) {
	h, err := s.loadHost()
	if err != nil {
		return nil, err
	}
	// The command never sees CacheDir itself, so it cannot replace home or tmp with a symlink.
	j := &job{Command: command, host: h, limits: s.limits, egress: s.egress, home: command.GetHomeDirectory(), tmp: filepath.Join(command.CacheDir, "tmp")}
	j.servicePath = newServicePath()
	if command.Dir == "" {
		return nil, errors.New("the command has no workspace directory")
	}
	if err := errors.Join(os.MkdirAll(j.home, 0o700), os.MkdirAll(j.tmp, 0o700)); err != nil {
		return nil, err
	}
	writableDirs := []*string{&j.Dir, &j.home, &j.tmp}
	if command.BuildCacheDir != "" {
		j.goCache = filepath.Join(command.BuildCacheDir, "go-build")
		if err := os.MkdirAll(j.goCache, 0o700); err != nil {
			return nil, fmt.Errorf("create the build cache: %w", err)
		}
		writableDirs = append(writableDirs, &j.goCache)
	}
	for _, dir := range writableDirs {
		*dir, err = h.resolveCommandPath(*dir)
		if err != nil {
			return nil, err
		}
		// An earlier command may have removed the owner's permissions.
		if info, err := os.Stat(*dir); err == nil && info.Mode()&0o700 != 0o700 {
			_ = os.Chmod(*dir, info.Mode()|0o700) // if this fails, entering the directory fails and reports the cause
		}
	}
	j.symlinks = maps.Clone(h.symlinks)
	j.Mounts = make([]Mount, len(command.Mounts))
	for i, mount := range command.Mounts {
		target := filepath.Clean(mount.Target)
		if target == filepath.Dir(target) || !filepath.IsAbs(target) && !filepath.IsLocal(target) {
			return nil, i18n.SandboxBadMount.Err(mount.Target, os.ErrInvalid)
		}
		source, err := h.resolveCommandPath(mount.Host)
		if err != nil {
			return nil, i18n.SandboxBadMount.Err(mount.Target, err)
		}
		if filepath.IsAbs(target) && resolvePath(target) == source {
			maps.Copy(j.symlinks, traceSymlinks(target))
			target = source
		}
		mount.Host, mount.Target = source, target
		j.Mounts[i] = mount
	}
	return j, nil
}
