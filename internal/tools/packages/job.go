package packages

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/tools/packages/registry"
	"sansheng/internal/tools/sandbox"
)

const (
	installTimeout = 20 * time.Minute
	// warningFile is where a job's script describes a failure that does not stop it.
	warningFile = "warning.txt"
	// indexPathsVariable has the gateway's paths of pip's indexes, separated by spaces.
	indexPathsVariable = "SANSHENG_INDEX_PATHS"
)

// job is one run of a package manager. Its result is one cache entry. It is immutable once it has been run.
type job struct {
	ecosystem edict.Ecosystem
	// files are the only content of the directory in which script starts.
	files  map[string][]byte
	script string
	// toolchainScript prints the version of the toolchain, and fails if the toolchain is missing.
	toolchainScript string
	// hostCheckScript, if set, succeeds if commands already have the packages.
	hostCheckScript string
	// hostJob replaces a pip job whose hostCheckScript succeeds. It installs only the repository's own packages.
	hostJob *job
	mounts  []sandbox.Mount
	// mountedState describes the content of mounts, for the cache key.
	mountedState string
	// outputs are the directories that commands get. script must create the first; the others are optional.
	outputs []string
	// isPinned reports whether the result never expires.
	isPinned bool
	declared []string
	// manifest names the repository's file in warnings. It is empty if the job has only declared packages.
	manifest string
	// directory is the project's path in the workspace.
	directory string
	// parseVersions, if set, returns the exact versions of declared from the files that script has left.
	parseVersions func(readFile func(name string) []byte) []string
	apply         func(layer, *sandbox.Command)

	digestOnce sync.Once
	digest     string
}

// getDigest returns a hash of everything in j that affects its result.
func (j *job) getDigest() string {
	j.digestOnce.Do(func() {
		j.digest = hashStrings(j.script, j.mountedState, hashFiles(j.files), fmt.Sprintf("%q %t", j.declared, j.isPinned))
	})
	return j.digest
}

// hashLength is the number of SHA-256 bytes in a key.
const hashLength = 16

func hashStrings(values ...string) string {
	hash := sha256.New()
	for _, value := range values {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(value), value)
	}
	return hex.EncodeToString(hash.Sum(nil)[:hashLength])
}

func hashFiles(files map[string][]byte) string {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sum := sha256.Sum256(files[name])
		values = append(values, name, string(sum[:]))
	}
	return hashStrings(values...)
}

// runJob installs j into a new cache entry for key.
func (i *Installer) runJob(ctx context.Context, j *job, key string) (*entry, error) {
	gateway, err := registry.NewGateway(j.ecosystem, i.options.Env)
	if err != nil {
		return nil, err
	}
	defer gateway.Close()
	env := slices.Concat(gateway.ListEnv(), []string{indexPathsVariable + "=" + strings.Join(gateway.ListIndexPaths(), " ")})
	return i.cache.createEntry(key, func(e *entry) error {
		result, err := i.runScript(ctx, e, j.files, sandbox.Command{Script: j.script, Mounts: j.mounts, Service: gateway, Env: env})
		if err != nil {
			return err
		}
		if result.ExitCode != 0 {
			return describeFailure(result, gateway.ListFailures())
		}
		if err := e.recordOutputs(j); err != nil {
			return err
		}
		if e.Warning != "" {
			e.ExpiresAt = i.now().Add(partialLifetime)
		} else if !j.isPinned {
			e.ExpiresAt = i.now().Add(unpinnedLifetime)
		}
		return nil
	})
}

// runScript runs command in the entry's directory, which it first fills with files.
func (i *Installer) runScript(ctx context.Context, e *entry, files map[string][]byte, command sandbox.Command) (sandbox.Result, error) {
	command.Dir, command.CacheDir = e.getPath("."), filepath.Join(e.directory, "home")
	command.Script, command.Timeout = "set -e\n"+command.Script, installTimeout
	defer removeTree(command.CacheDir)
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(e.getPath(name)), 0o700), os.WriteFile(e.getPath(name), content, 0o600)); err != nil {
			return sandbox.Result{}, fmt.Errorf("write the manifest %s: %w", name, err)
		}
	}
	return i.options.Sandbox.Run(ctx, command)
}
