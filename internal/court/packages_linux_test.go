package court_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/packages/packagestest"
	"sansheng/internal/tools/sandbox"
)

const (
	mirrorPassword = "mirror-password-4f9a"
	// mainCheck passes once main.js exists and its packages are installed.
	mainCheck = "node main.js"
)

// newPackagesCourt returns a court whose npm mirror requires a password, and has the packages alpha and beta.
func newPackagesCourt(t *testing.T, script fake.Script) (*courttest.Court, *packagestest.Index) {
	testutil.RequireProgram(t, "npm")
	testutil.SkipOnError(t, sandbox.New(sandbox.Options{}).CheckReady(t.Context()))
	index := packagestest.NewIndex(t, packagestest.Options{Token: mirrorPassword})
	for _, name := range []string{"alpha", "beta"} {
		index.AddNpmPackage(packagestest.Package{Name: name, Version: "1.2.3", Files: map[string]string{"index.js": "module.exports = '" + name + " loaded'"}})
	}
	var options []courttest.Option
	for _, pair := range append(index.ListEnv(), "PATH="+os.Getenv("PATH"), "HOME="+os.Getenv("HOME")) {
		name, value, _ := strings.Cut(pair, "=")
		options = append(options, courttest.WithEnv(name, value))
	}
	return courttest.New(t, script, options...), index
}

// newPackagesScript returns a script whose plan declares npmPackages, and whose step sends replies.
func newPackagesScript(npmPackages []string, replies ...fake.Reply) fake.Script {
	task := fake.NewTask("s1", "bingbu", "main.js")
	task.Checks = []string{mainCheck}
	plan := edict.Plan{Title: "Plan", Packages: edict.Packages{edict.Npm: npmPackages}, Steps: []edict.Task{task}}
	return fake.ApproveAll(task).WithStage(edict.StageDraft, fake.RepeatReply(fake.DraftPlan(plan))).WithStage(edict.StageExecute, fake.ReplyInSequence(replies...))
}

func writeMainAndFinish(name string) fake.Reply {
	return fake.CallTools(fake.WriteFile("main.js", "console.log(require('"+name+"'))\n"), fake.Finish("written"))
}

func requestNpmPackage(name string) llmtest.Call {
	return fake.NewToolCall("add_packages", "manager", "npm", "packages", []string{name}, "reason", "main.js needs it")
}

func TestDeclaredPackagesAreReviewedAndInstalled(t *testing.T) {
	const inspectSandbox = `node -p "require('alpha')"; env; grep -rsI mirror-password ~ /tmp node_modules/ ../node_modules/; true`
	c, index := newPackagesCourt(t, newPackagesScript([]string{"alpha"}, fake.CallTools(fake.NewToolCall("run", "command", inspectSandbox)), writeMainAndFinish("alpha")))

	view := c.Run(court.Request{Text: "write main.js"})

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, edict.LevelTested, view.Verification.Level)
	require.Equal(t, []string{"main.js"}, view.Files)
	require.Contains(t, c.Model.Calls(edict.StageReview)[0].Text(), `"packages":{"npm":["alpha"]}`)
	executeCalls := c.Model.Calls(edict.StageExecute)
	require.Regexp(t, `alpha.1\.2\.3`, executeCalls[0].Text())
	require.Contains(t, executeCalls[1].LatestText(), "alpha loaded")
	for _, call := range c.Model.Calls() {
		require.NotContains(t, call.Text(), mirrorPassword)
	}
	require.NoError(t, filepath.WalkDir(string(c.Settings.Home), func(path string, entry fs.DirEntry, _ error) error {
		if entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			require.NotContains(t, string(content), mirrorPassword, path)
		}
		return nil
	}))

	t.Run("a follow-up inherits them from the cache", func(t *testing.T) {
		requestCount := len(index.ListRequests())
		c.Model.Script = newPackagesScript(nil, fake.CallTools(fake.WriteFile("main.js", "require('alpha')\n"), fake.Finish("changed")))
		followUp := c.Run(court.Request{Text: "print nothing", After: view.ID})
		require.Equal(t, edict.Done, followUp.State, followUp.Reason)
		require.Len(t, index.ListRequests(), requestCount)
	})
}

func TestStepAddsPackageAfterReview(t *testing.T) {
	script := newPackagesScript(nil, fake.CallTools(requestNpmPackage("alpha")), fake.CallTools(requestNpmPackage("beta")), writeMainAndFinish("beta"))
	c, index := newPackagesCourt(t, script.WithStage(edict.StageReview, func(call fake.Call) fake.Reply {
		if strings.Contains(call.Text(), "npm: alpha") {
			return fake.Veto("alpha is unmaintained")
		}
		return fake.Approve()
	}))

	view := c.Run(court.Request{Text: "write main.js"})

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, 1, view.RoundCount)
	reviews := c.Model.Calls(edict.StageReview)
	require.Len(t, reviews, 3)
	require.Equal(t, edict.Menxia, reviews[2].Agent)
	require.Contains(t, reviews[2].Text(), "main.js needs it")
	require.Contains(t, c.Model.Calls(edict.StageExecute)[1].LatestText(), "alpha is unmaintained")
	for _, request := range index.ListRequests() {
		require.NotContains(t, request.Path, "alpha")
	}
}

func TestMissingPackageCausesOneRedraftAndThenBlocks(t *testing.T) {
	c, index := newPackagesCourt(t, newPackagesScript([]string{"gamma"}, writeMainAndFinish("gamma")))

	view := c.Run(court.Request{Text: "write main.js"})

	require.Equal(t, edict.Blocked, view.State, view.Reason)
	require.Regexp(t, `gamma.*404`, view.Reason)
	drafts := c.Model.Calls(edict.StageDraft)
	require.Len(t, drafts, 2)
	require.Regexp(t, `gamma.*404`, drafts[1].Text())
	require.Empty(t, c.Model.Calls(edict.StageExecute))

	index.AddNpmPackage(packagestest.Package{Name: "gamma", Version: "1.0.0", Files: map[string]string{"index.js": ""}})
	_, err := c.Edicts.SendOrder(t.Context(), view.ID, edict.Order{Verb: edict.Resume}, false)
	require.NoError(t, err)
	c.WaitForState(view.ID, edict.Done)
}

func TestRejectedMirrorCredentialsBlockWithoutRedraft(t *testing.T) {
	c, _ := newPackagesCourt(t, newPackagesScript([]string{"alpha"}, writeMainAndFinish("alpha")))
	c.SetEnv("npm_config_userconfig", os.DevNull)

	view := c.Run(court.Request{Text: "write main.js"})

	require.Equal(t, edict.Blocked, view.State, view.Reason)
	require.Regexp(t, `alpha.*401`, view.Reason)
	require.Len(t, c.Model.Calls(edict.StageDraft), 1)
}

func TestRepositoryIsInstalledFromItsManifest(t *testing.T) {
	directory := t.TempDir()
	manifest, err := json.Marshal(map[string]any{"name": "project", "dependencies": map[string]string{"alpha": "^1"}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(directory, "package.json"), manifest, 0o600))
	require.NoError(t, exec.Command(testutil.RequireProgram(t, "git"), "init", "--quiet", directory).Run())
	c, index := newPackagesCourt(t, newPackagesScript(nil,
		// A step's own change to the manifest installs nothing.
		fake.CallTools(fake.WriteFile("package.json", `{"dependencies": {"alpha": "^1", "beta": "^1"}}`), fake.NewToolCall("run", "command", "node -p \"require('beta')\"")),
		fake.CallTools(fake.WriteFile("package.json", string(manifest))),
		writeMainAndFinish("alpha"),
	))

	view := c.Run(court.Request{Text: "write main.js", Repo: directory})

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), "these files list now, and not later additions: package.json")
	require.Contains(t, c.Model.Calls(edict.StageExecute)[1].LatestText(), "Cannot find module 'beta'")
	require.NoDirExists(t, filepath.Join(directory, "node_modules"))
	for _, request := range index.ListRequests() {
		require.NotContains(t, request.Path, "beta")
	}
}

func TestInstallationCanBeTurnedOff(t *testing.T) {
	c, index := newPackagesCourt(t, newPackagesScript([]string{"alpha"}))
	c.WriteHomeFile(config.FileName, "packages: {install: false}")

	view := c.Run(court.Request{Text: "write main.js"})

	require.Equal(t, edict.Blocked, view.State)
	require.Contains(t, view.Reason, "installs no packages")
	require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), "nothing more can be installed")
	require.Empty(t, index.ListRequests())
}
