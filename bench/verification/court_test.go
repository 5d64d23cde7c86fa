package verification

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/fake"
)

// courtResult is how a case ended in the court.
type courtResult struct {
	edict.Verification
	state                        edict.State
	reason                       string
	callCount, scriptedCallCount int
	failedToolCalls              []string
	duration                     time.Duration
}

// listFindingKinds returns the distinct kinds of the findings, sorted.
func (r courtResult) listFindingKinds() (kinds []edict.FindingKind) {
	for _, finding := range r.Findings {
		kinds = append(kinds, finding.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// startSite serves the files of a new directory on loopback.
func startSite(t testing.TB) (siteURL, directory string) {
	directory = t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(directory)))
	t.Cleanup(server.Close)
	return server.URL, directory
}

// runInCourt issues the edict of c in a new court, whose model takes callLatency for each call.
func runInCourt(t testing.TB, c *benchmarkCase, siteURL string, callLatency time.Duration) courtResult {
	t.Helper()
	script, scriptedCallCount := buildScript(c, siteURL)
	delayedScript := func(call fake.Call) fake.Reply {
		time.Sleep(callLatency)
		return script(call)
	}
	options := []courttest.Option{courttest.WithConfig(fmt.Sprintf("fetch: {allow_hosts: [%q]}", strings.TrimPrefix(siteURL, "http://")))}
	for _, name := range toolchainVariables {
		options = append(options, courttest.WithEnv(name, os.Getenv(name)))
	}
	testCourt := courttest.New(t, delayedScript, options...)
	request := court.Request{
		Text: c.Edict, Checks: c.Checks, ProtectedGlobs: c.ProtectedGlobs, Files: c.writeDirectory(t, attachmentsDirectory, t.TempDir()),
	}
	if len(c.files[repoDirectory]) > 0 {
		request.Repo = createRepository(t, c)
	}

	startTime := time.Now()
	view := testCourt.Run(request)
	result := courtResult{
		state: view.State, reason: view.Reason, duration: time.Since(startTime),
		callCount: len(testCourt.Model.Calls()), scriptedCallCount: scriptedCallCount,
	}
	snap := snapshot.NewReader(testCourt.Store).Open(t.Context(), view.Record)
	result.Verification = snap.LoadVerification()
	require.NoError(t, snap.Err())
	events, err := testCourt.Records.ListEvents(t.Context(), view.ID, 0)
	require.NoError(t, err)
	for _, event := range events {
		if event.IsFailedToolCall() {
			result.failedToolCalls = append(result.failedToolCalls, event.Text)
		}
	}
	return result
}

// toolchainVariables let the court's sandbox find the toolchains. A test court does not see the process's environment.
var toolchainVariables = []string{
	"PATH", "HOME", "GOROOT", "GOPATH", "GOMODCACHE", "PYENV_ROOT", "PYENV_VERSION", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "NVM_DIR",
}

// createRepository returns a new git repository whose one commit has the original files of c.
func createRepository(t testing.TB, c *benchmarkCase) string {
	t.Helper()
	directory := t.TempDir()
	c.writeDirectory(t, repoDirectory, directory)
	runGit(t, directory, "init", "--quiet")
	runGit(t, directory, "add", "--force", ".")
	runGit(t, directory, "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "commit", "--quiet", "--allow-empty", "--message", "Original")
	return directory
}

func runGit(t testing.TB, directory string, arguments ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "git", arguments...)
	command.Dir = directory
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	require.NoError(t, err, "git %q: %s", arguments, output)
}
