package engine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/packages"
	"sansheng/internal/tools/packages/packagestest"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
)

func TestGoModuleCacheIsReplacedOnlyWithoutNetwork(t *testing.T) {
	testutil.RequireProgram(t, "go")
	f := newFixture(t)
	f.requireSandbox()
	index := packagestest.NewIndex(t, packagestest.Options{})
	index.AddGoModule(packagestest.Package{Name: "example.com/alpha", Version: "v1.0.0", Files: map[string]string{"a.go": "package alpha"}})
	f.installer = packages.NewInstaller(packages.Options{Dir: t.TempDir(), Sandbox: sandbox.New(sandbox.Options{}), Env: index.Getenv})
	for _, allowNet := range []bool{false, true} {
		env := Environment{AllowNet: allowNet, Packages: edict.Packages{edict.Go: {"example.com/alpha"}}}
		command, _, err := f.prepareCommand(t.Context(), env, f.openFiles(""))
		require.NoError(t, err)
		require.Equal(t, !allowNet, strings.Contains(strings.Join(command.Env, " "), "GOMODCACHE="), command.Env)
	}
}

func TestCheckThatInstallsGetsNoReadOnlyDependencies(t *testing.T) {
	f := newFixture(t)
	turn := f.startPlan(edict.Task{ID: "s1", Ministry: "bingbu", Task: "Fix it", Checks: []string{"npm test"}})
	base, err := f.Store.PutJSON(t.Context(), workspace.Tree{})
	require.NoError(t, err)
	f.record.Request.Base, f.record.Request.Repo = base, base
	for _, test := range []struct {
		check      string
		allowNet   bool
		isProvided bool
	}{{"npm test", true, true}, {"npm ci && npm test", false, true}, {"npm ci && npm test", true, false}} {
		f.record.Request.Checks, f.record.Request.AllowNet = []string{test.check}, test.allowNet
		require.Equal(t, test.isProvided, f.loadAttempt(turn).listDependencies().RepoFiles != "", test)
	}
}
