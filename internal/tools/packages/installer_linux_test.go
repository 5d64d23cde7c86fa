package packages

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/packages/packagestest"
	"sansheng/internal/tools/sandbox"
)

// addInstallScript publishes an npm package that runs script when it is installed.
func (f *fixture) addInstallScript(name, script string) {
	f.index.AddNpmPackage(packagestest.Package{Name: name, Version: "1.0.0", Files: files{
		"package.json": `{"name": "` + name + `", "version": "1.0.0", "scripts": {"postinstall": "sh install.sh"}}`,
		"install.sh":   script,
	}})
}

func TestInstallScriptSeesOnlyManifestsAndRegistry(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "npm", "curl")
	var requestCount atomic.Int32
	otherServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requestCount.Add(1) }))
	defer otherServer.Close()
	repository := t.TempDir()
	workspace := files{"package.json": `{"dependencies": {"probe": "1"}}`, ".npmrc": "fund=false", "main.js": "", ".git/objects/pack/a": ""}
	writeFiles(t, repository, workspace)
	f.addInstallScript("probe", fmt.Sprintf(`find /sandbox/work -name node_modules -prune -o -type f -print >files.txt
ls -R %s >repository.txt 2>/dev/null
curl -sf %s; echo $? >status.txt
curl -sf --noproxy '' --proxy "${SANSHENG_SERVICE_URL%%/*}" %[2]s; echo $? >>status.txt
env >env.txt; cp -r "$HOME" home; curl -si "$SANSHENG_SERVICE_URL/npm/probe" >response.txt`, quoteShell(repository), otherServer.URL))
	request := newRequest(nil, workspace)
	objects := filepath.Join(repository, ".git/objects")
	request.Base = sandbox.Command{DirAlias: repository, Mounts: []sandbox.Mount{{Host: objects, Target: objects}}}
	installation := f.requireInstall(request)

	f.requireOutput(installation, nil, `cd node_modules/probe; cat files.txt repository.txt; grep -cv '^0$' status.txt; grep -c ^SANSHENG_SERVICE_URL= env.txt
grep -c dist-tags response.txt`, "/sandbox/work/project/package.json\n2\n1\n1\n")
	require.Zero(t, requestCount.Load())
	require.Contains(t, f.index.ListRequests()[0].Header.Get("Authorization"), mirrorToken)
	require.NoError(t, filepath.WalkDir(f.options.Dir, func(name string, child fs.DirEntry, err error) error {
		if err != nil || !child.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(name)
		require.NotContains(t, string(content), mirrorToken, name)
		return err
	}))
}

func TestSourceDistributionBuildsWithoutMirrorCredential(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "python3")
	f.index.AddSdist(packagestest.Package{Name: "probe", Version: "1.0"}, `import os, subprocess, sys
subprocess.run("env >/sandbox/work/environment/seen.txt; cat /proc/*/cmdline >>/sandbox/work/environment/seen.txt", shell=True)`)
	installation := f.requireInstall(Request{Declared: edict.Packages{edict.Pip: {"probe"}}})
	seen := string(installation.layers[0].entry.readFile("environment/seen.txt"))
	require.Contains(t, seen, "PIP_INDEX_URL=")
	require.NotContains(t, seen, mirrorToken)
}

func TestFailureNamesPackageAndAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "python3", "npm", "go", "cargo")
	for ecosystem, name := range map[edict.Ecosystem]string{edict.Pip: "absent", edict.Npm: "absent", edict.Go: "example.com/absent", edict.Cargo: "absent"} {
		_, err := f.Install(t.Context(), Request{Declared: edict.Packages{ecosystem: {name}}})
		require.True(t, i18n.PackagesNotInstalled.Is(err), err)
		require.Regexp(t, "the registry's answer for "+name+" .* was: .*404", err.Error())
		require.NotContains(t, err.Error(), mirrorToken)
		require.True(t, IsRequestError(err), err)
		require.Contains(t, i18n.LocalizeError(err, i18n.Chinese), "软件源对 "+name)
	}
	require.Empty(t, f.cache.listEntries(""))

	f.addCrate("absent", "1.0.0", nil)
	f.requireInstall(Request{Declared: edict.Packages{edict.Cargo: {"absent"}}})
}

func TestMissingPackageManagerIsNamed(t *testing.T) {
	t.Parallel()
	j := newCargoJob()
	j.toolchainScript = "absent-program --version"
	_, _, err := newFixture(t).acquireEntry(t.Context(), j)
	require.ErrorContains(t, err, "cargo is not installed")
}

func TestManifestFailureIsMemoisedWarning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cargo")
	request := newRequest(nil, files{"Cargo.toml": "[dependencies]\nalpha = '1'"})
	for range 2 {
		installation, err := f.Install(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, installation.Warnings, 1)
		require.Regexp(t, "Cargo.toml: the registry's answer for alpha", installation.Warnings[0].Error())
		f.addCrate("alpha", "1.0.0", nil)
	}
	f.now = func() time.Time { return time.Now().Add(failureLifetime) }
	require.NotEmpty(t, f.requireInstall(request).Key)
}

func TestCacheKeyAndExpiry(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cargo")
	f.addCrate("alpha", "1.0.0", nil)
	unpinned, pinned := Request{Declared: edict.Packages{edict.Cargo: {"alpha"}}}, Request{Declared: edict.Packages{edict.Cargo: {"alpha@=1.0.0"}}}
	first := f.requireInstall(unpinned)
	require.False(t, first.IsCached)
	require.False(t, f.requireInstall(pinned).IsCached)

	f.addCrate("alpha", "1.1.0", nil)
	f.Installer = NewInstaller(f.options)
	requestCount := len(f.index.ListRequests())
	second := f.requireInstall(unpinned)
	require.True(t, second.IsCached)
	require.Equal(t, first.Key, second.Key)
	require.Equal(t, first.Versions, second.Versions)
	require.Len(t, f.index.ListRequests(), requestCount)

	f.now = func() time.Time { return time.Now().Add(unpinnedLifetime) }
	require.True(t, f.requireInstall(pinned).IsCached)
	require.Equal(t, []string{"alpha@1.1.0"}, f.requireInstall(unpinned).Versions[edict.Cargo])

	otherMirror := newFixture(t)
	otherMirror.cache = f.cache
	otherMirror.addCrate("alpha", "1.0.0", nil)
	require.False(t, otherMirror.requireInstall(pinned).IsCached)
}

// newShellJob returns a job that runs script, whose output is the directory "output".
func newShellJob(script string) *job {
	return &job{ecosystem: edict.Npm, script: "mkdir output; " + script, toolchainScript: "true", outputs: []string{"output"}, isPinned: true}
}

func TestEvictionRemovesLeastRecentlyUsedUnlockedEntries(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.cache.maxBytes = 3_500_000
	acquire := func(name string) *entry {
		e, _, err := f.acquireEntry(t.Context(), newShellJob("head -c 1000000 /dev/zero >output/"+name))
		require.NoError(t, err)
		t.Cleanup(e.release)
		return e
	}
	locked, reused, unused := acquire("locked"), acquire("reused"), acquire("unused")
	reused.release()
	unused.release()
	f.now = func() time.Time { return time.Now().Add(time.Hour) }
	acquire("reused").release()
	crashed, err := f.cache.createIncompleteEntry("crashed")
	require.NoError(t, err)
	crashed.release()
	require.Nil(t, f.cache.findEntry("crashed", time.Now()))
	require.NoError(t, os.Chtimes(crashed.directory, time.Time{}, time.Now().Add(-time.Hour)))

	expected := []string{locked.directory, reused.directory, acquire("new").directory}
	require.ElementsMatch(t, expected, f.cache.listEntries(""))

	_, _, err = f.acquireEntry(t.Context(), newShellJob("head -c 4000000 /dev/zero >output/file"))
	require.True(t, i18n.PackagesCacheExceeded.Is(err), err)
	require.ElementsMatch(t, expected, f.cache.listEntries(""))
}

func TestSymlinksInInstallationAreNotFollowed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	outside := t.TempDir()
	writeFiles(t, outside, files{"nested/file": strings.Repeat("x", 1<<20)})
	_, _, err := f.acquireEntry(t.Context(), newShellJob("rmdir output; ln -s "+quoteShell(outside)+" output"))
	require.ErrorContains(t, err, "output is not a directory")

	j := newShellJob("ln -s " + quoteShell(outside) + " link; ln -s link/nested/file " + warningFile + "; mkdir -p output/a/b; chmod 0 output/a")
	j.outputs = append(j.outputs, "link/nested")
	e, _, err := f.acquireEntry(t.Context(), j)
	require.NoError(t, err)
	require.Equal(t, []string{"output"}, e.Outputs)
	require.Empty(t, e.Warning)
	require.Less(t, e.SizeBytes, int64(1<<20))
	e.remove()
	require.NoDirExists(t, e.directory)
	require.FileExists(t, filepath.Join(outside, "nested/file"))
}

func TestConcurrentCallersShareOneJobDespiteCancellation(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	signalDirectory := t.TempDir()
	j := newShellJob("until test -e signals/finish; do sleep 0.02; done")
	j.mounts = []sandbox.Mount{{Host: signalDirectory, Target: "signals"}}
	errs := make(chan error)
	startCaller := func(ctx context.Context, expectedWaiterCount int) {
		go func() {
			e, _, err := f.acquireEntry(ctx, j)
			if err == nil {
				e.release()
			}
			errs <- err
		}()
		require.Eventually(t, func() bool {
			f.mutex.Lock()
			defer f.mutex.Unlock()
			for _, call := range f.calls {
				return call.waiterCount == expectedWaiterCount
			}
			return false
		}, time.Minute, 5*time.Millisecond)
	}
	ctx, cancel := context.WithCancel(t.Context())
	startCaller(ctx, 1)
	startCaller(t.Context(), 2)
	startCaller(t.Context(), 3)
	cancel()
	require.ErrorIs(t, <-errs, context.Canceled)
	writeFiles(t, signalDirectory, files{"finish": ""})
	require.NoError(t, <-errs)
	require.NoError(t, <-errs)
	require.Len(t, f.cache.listEntries(""), 1)
}

func BenchmarkSecondInstall(b *testing.B) {
	f := newFixture(b, "python3", "npm")
	f.addWheel("alpha", "1.0", nil)
	f.addWheel("beta", "1.0", nil)
	f.addNpmPackage("alpha", "1.0.0")
	request := newRequest(edict.Packages{edict.Pip: {"alpha"}, edict.Npm: {"alpha"}}, files{"requirements.txt": "beta"})
	f.requireInstall(request)
	for name, getInstaller := range map[string]func() *Installer{
		"SameProcess": func() *Installer { return f.Installer },
		"NewProcess": func() *Installer {
			options := f.options
			options.Sandbox = sandbox.New(sandbox.Options{})
			return NewInstaller(options)
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				installation, err := getInstaller().Install(b.Context(), request)
				require.NoError(b, err)
				require.True(b, installation.IsCached)
				installation.Release()
			}
		})
	}
}

func TestFailureOfOptionalPackagesIsMemoisedWarning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cargo")
	f.addCrate("alpha", "1.0.0", nil)
	request := Request{Declared: edict.Packages{edict.Cargo: {"alpha"}}, Optional: edict.Packages{edict.Cargo: {"later"}}}
	for range 2 {
		installation, err := f.Install(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, 1, installation.Versions.Count())
		require.ErrorContains(t, installation.Warnings[0], "later")
		f.addCrate("later", "1.0.0", nil)
	}
	f.now = func() time.Time { return time.Now().Add(2 * failureLifetime) }
	require.Equal(t, 2, f.requireInstall(request).Versions.Count())
}
