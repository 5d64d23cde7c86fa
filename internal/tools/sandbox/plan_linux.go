package sandbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sansheng/internal/tools/sandbox/inside"
)

// Paths inside the sandbox. No host is likely to have a toolchain there.
const (
	workspacePath = "/sandbox/work"
	homePath      = "/sandbox/home"
	scriptPath    = "/sandbox/script"
	logsPath      = "/sandbox/logs"
	goCachePath   = "/sandbox/go-build"
)

// buildPlan returns every step that the sandbox's init process executes.
func (j *job) buildPlan(scratchSteps []inside.Step) []inside.Step {
	steps := append(planSystemFiles(j.host.shell), j.planHostMounts(scratchSteps)...)
	if j.needsListener() {
		steps = append(steps, inside.Step{Op: inside.OpListen})
	}
	for _, pair := range j.buildEnvironment(homePath, "/tmp", goCachePath, fmt.Sprintf("127.0.0.1:%d", inside.ProxyPort)) {
		steps = append(steps, inside.Step{Op: inside.OpSetEnv, Data: pair})
	}
	// In a file, the script is not subject to the argument size limit, and pkill -f does not match it.
	scriptStep := inside.Step{Op: inside.OpWriteFile, Path: scriptPath, Data: j.Script}
	lastStep := inside.Step{Op: inside.OpRun, Path: j.host.shell, Data: scriptPath}
	if j.logDirectory != "" {
		steps = append(steps, inside.Step{Op: inside.OpBindReadOnly, Path: logsPath, Data: j.logDirectory})
		scriptStep = inside.Step{Op: inside.OpSymlink, Path: scriptPath, Data: filepath.Join(logsPath, foregroundScriptName)}
		lastStep = inside.Step{Op: inside.OpServe}
	}
	return append(steps,
		scriptStep,
		inside.Step{Op: inside.OpSetRlimit, Resource: unix.RLIMIT_CORE, Value: 0},
		inside.Step{Op: inside.OpSetRlimit, Resource: unix.RLIMIT_FSIZE, Value: uint64(j.limits.fileBytes)},
		// RLIMIT_NPROC applies between two samples of monitorLimits. It is higher, so that monitorLimits reports the cause.
		inside.Step{Op: inside.OpSetRlimit, Resource: unix.RLIMIT_NPROC, Value: uint64(2 * j.limits.taskCount)},
		inside.Step{Op: inside.OpLoadSeccomp, Data: buildSeccompFilter()},
		inside.Step{Op: inside.OpChdir, Path: workspacePath},
		lastStep,
	)
}

// planSystemFiles returns the steps that create the /dev and /etc that programs expect, without host data.
func planSystemFiles(shell string) []inside.Step {
	steps := []inside.Step{
		{Op: inside.OpMountTmpfs, Path: "/dev/shm", Data: "size=512m,mode=1777"},
		{Op: inside.OpMountDevpts, Path: "/dev/pts"},
		{Op: inside.OpSymlink, Path: "/dev/ptmx", Data: "pts/ptmx"},
		{Op: inside.OpSymlink, Path: "/dev/fd", Data: "/proc/self/fd"},
		{Op: inside.OpSymlink, Path: "/dev/stdin", Data: "fd/0"},
		{Op: inside.OpSymlink, Path: "/dev/stdout", Data: "fd/1"},
		{Op: inside.OpSymlink, Path: "/dev/stderr", Data: "fd/2"},
		{Op: inside.OpSymlink, Path: "/var/tmp", Data: "/tmp"},
		{Op: inside.OpWriteFile, Path: "/etc/passwd", Data: fmt.Sprintf("agent:x:%d:%[1]d::%s:%s\n", sandboxUID, homePath, shell)},
		{Op: inside.OpWriteFile, Path: "/etc/group", Data: fmt.Sprintf("agent:x:%d:\n", sandboxUID)},
		{Op: inside.OpWriteFile, Path: "/etc/hosts", Data: "127.0.0.1 localhost sandbox\n::1 localhost\n"},
		{Op: inside.OpWriteFile, Path: "/etc/nsswitch.conf", Data: "passwd: files\ngroup: files\nhosts: files\n"},
		{Op: inside.OpWriteFile, Path: "/etc/gitconfig", Data: "[user]\nname = agent\nemail = agent@localhost\n"},
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		steps = append(steps, inside.Step{Op: inside.OpBindDevice, Path: "/dev/" + name, Data: "/dev/" + name})
	}
	for _, name := range []string{"keys", "key-users", "cmdline", "kallsyms", "timer_list"} {
		steps = append(steps, inside.Step{Op: inside.OpHide, Path: "/proc/" + name})
	}
	return steps
}

// planHostMounts returns the steps that expose host paths, parents first.
func (j *job) planHostMounts(scratchSteps []inside.Step) []inside.Step {
	steps := []inside.Step{
		{Op: inside.OpBindWritable, Path: workspacePath, Data: j.Dir},
		{Op: inside.OpBindWritable, Path: homePath, Data: j.home},
		{Op: inside.OpBindWritable, Path: "/tmp", Data: j.tmp},
	}
	if j.goCache != "" {
		steps = append(steps, inside.Step{Op: inside.OpBindWritable, Path: goCachePath, Data: j.goCache})
	}
	addReadOnlyMount := func(source, target string) {
		steps = append(steps, inside.Step{Op: inside.OpBindReadOnly, Path: target, Data: source})
	}
	alias := j.getAlias()
	for _, dir := range j.host.visiblePaths {
		if !j.isInWorkspace(alias, dir) {
			addReadOnlyMount(dir, dir)
		}
	}
	for _, mount := range j.host.packageCaches {
		if !j.AllowNetwork {
			addReadOnlyMount(mount.Host, filepath.Join(homePath, mount.Target))
		}
	}
	for _, mount := range j.Mounts {
		if !filepath.IsAbs(mount.Target) {
			mount.Target = filepath.Join(workspacePath, mount.Target)
		}
		addReadOnlyMount(mount.Host, mount.Target)
	}

	secrets := slices.Concat(listHostSockets(), j.host.secretPaths, listMountedCredentials(j.Mounts))
	for _, mount := range slices.Clone(steps) {
		for _, secret := range secrets {
			if secret != mount.Data && isWithin(mount.Data, secret) {
				steps = append(steps, inside.Step{Op: inside.OpHide, Path: mount.Path + secret[len(mount.Data):]})
			}
		}
	}
	if alias != "" {
		// A toolchain may contain the original of the workspace, which must not be visible next to the symlinks.
		steps = append(steps, inside.Step{Op: inside.OpMakeDirectory, Path: alias}, inside.Step{Op: inside.OpHide, Path: alias})
	}
	steps = append(steps, j.planSymlinks(alias, steps)...)
	if alias != "" {
		steps = append(steps, j.planAliasLinks(alias, steps)...)
	}
	steps = append(steps, scratchSteps...)
	for i, step := range steps {
		// The sandbox's /var/tmp is a symlink to /tmp.
		if isWithin("/var/tmp", step.Path) {
			steps[i].Path = strings.TrimPrefix(step.Path, "/var")
		}
	}
	slices.SortStableFunc(steps, func(a, b inside.Step) int { return cmp.Compare(a.Path, b.Path) })
	return steps
}

// planSymlinks returns the steps that create those of j.symlinks that mounts do not provide.
func (j *job) planSymlinks(alias string, mounts []inside.Step) (steps []inside.Step) {
	for _, symlink := range slices.Sorted(maps.Keys(j.symlinks)) {
		var innermost inside.Step
		stale := false
		for _, mount := range mounts {
			if isWithin(mount.Path, symlink) && len(mount.Path) >= len(innermost.Path) {
				innermost = mount
			}
			// Toolchains are inspected once, and a directory may have replaced the symlink since.
			stale = stale || isWithin(symlink, mount.Path)
		}
		provided := innermost.Path != "" && innermost.Op == inside.OpBindReadOnly || j.isInWorkspace(alias, symlink)
		if !provided && !stale {
			steps = append(steps, inside.Step{Op: inside.OpSymlink, Path: symlink, Data: j.symlinks[symlink]})
		}
	}
	return steps
}

// listHostSockets lists the unix sockets that are bound to a path. A read-only mount does not prevent a connection.
func listHostSockets() (paths []string) {
	table, _ := os.ReadFile("/proc/net/unix") // absent only from a kernel without unix sockets
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			paths = append(paths, "/"+path)
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	for i, path := range paths {
		paths[i] = resolvePath(path)
	}
	return paths
}

// mountPointsPath holds the empty directories that overlays add to read-only mounts.
const mountPointsPath = "/sandbox/mount-points"

// planScratchDirectories creates the directories that back j.ScratchDirectories, and returns the steps that mount them.
func (j *job) planScratchDirectories() (steps []inside.Step, err error) {
	for index, mount := range j.Mounts {
		layer := fmt.Sprintf("%s/%d", mountPointsPath, index)
		needsOverlay := false
		for _, path := range j.ScratchDirectories {
			if !filepath.IsLocal(path) || filepath.Dir(path) != mount.Target {
				continue
			}
			// The command sees no parent of backingDir, so it cannot replace backingDir with a symlink.
			backingDir := filepath.Join(j.CacheDir, "scratch", fmt.Sprintf("%x", sha256.Sum256([]byte(path))))
			if err := os.MkdirAll(backingDir, 0o700); err != nil {
				return nil, fmt.Errorf("create the scratch directory for %s: %w", path, err)
			}
			steps = append(steps,
				inside.Step{Op: inside.OpMakeDirectory, Path: filepath.Join(layer, filepath.Base(path))},
				inside.Step{Op: inside.OpBindScratch, Path: filepath.Join(workspacePath, path), Data: resolvePath(backingDir)},
			)
			needsOverlay = true
		}
		if needsOverlay {
			steps = append(steps, inside.Step{Op: inside.OpMountOverlay, Path: filepath.Join(workspacePath, mount.Target), Data: layer})
		}
	}
	return steps, nil
}
