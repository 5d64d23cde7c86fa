package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

var errNoEngine = errors.New("the test has no engine")

// testHome runs commands on a temporary home. It is also the court's host, and starts no server.
type testHome struct {
	t   *testing.T
	env map[string]string
	// newCourt returns the court that a command opens.
	newCourt func(*config.Settings) *court.Court
	// options supplies OpenDemo and GetClientEnv, which only some commands call.
	options Options

	stdin string
	// onStderr, if not nil, is called for each write to standard error.
	onStderr func()
	// openErr, if not nil, is the error that openCourt returns.
	openErr                             error
	openCount, closeCount, connectCount int
}

// newTestHome returns a home with no engine, and one edict for each of four states. Each edict's id is its state.
func newTestHome(t *testing.T, lang i18n.Lang) *testHome {
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	for _, state := range []edict.State{edict.Done, edict.Incomplete, edict.Cancelled, edict.Paused} {
		text := "Write the " + string(state) + " tool"
		if state == edict.Paused {
			text = "帮我开发一个命令行工具"
		}
		record := edict.New(edict.ID(state), text, time.Now())
		record.State = state
		_, err := db.Create(t.Context(), record, text, edict.Event{Time: time.Now(), Kind: edict.EventNote, Actor: edict.Shangshu, Text: "stored note"})
		require.NoError(t, err)
	}
	home := &testHome{t: t, env: map[string]string{"SANSHENG_HOME": t.TempDir(), "SANSHENG_LANG": string(lang)}}
	home.newCourt = func(settings *config.Settings) *court.Court {
		return court.New(court.Dependencies{
			Reader: snapshot.NewReader(db), Settings: settings, Engine: home, Caller: router.New(settings, db, "home"), Progress: &engine.ProgressTracker{}, HomeID: "home",
		})
	}
	return home
}

// newRunningHome returns a home whose court executes edicts with script. It changes to an empty working directory, because
// results are written there by default.
func newRunningHome(t *testing.T, script fake.Script, options ...courttest.Option) (*testHome, *courttest.Court) {
	t.Chdir(t.TempDir())
	c := courttest.New(t, script, options...)
	return &testHome{
		t: t, env: map[string]string{"SANSHENG_HOME": c.GetEnv("SANSHENG_HOME"), "SANSHENG_LANG": "en"},
		newCourt: func(*config.Settings) *court.Court { return c.Court },
	}, c
}

func (h *testHome) getEnv(name string) string { return h.env[name] }

func (h *testHome) Connect(context.Context, court.EngineMode) (client.Client, error) {
	h.connectCount++
	return nil, errNoEngine
}

func (*testHome) IsRemote() bool             { return false }
func (*testHome) HasLongRunningWorker() bool { return false }
func (*testHome) Wait(context.Context) error { return errNoEngine }

func (h *testHome) Close(context.Context, time.Duration) error {
	h.closeCount++
	return nil
}

func (h *testHome) openCourt(_ context.Context, settings *config.Settings, _ HostOptions) (*court.Court, Host, error) {
	if h.openErr != nil {
		return nil, nil, h.openErr
	}
	h.openCount++
	return h.newCourt(settings), h, nil
}

type observedWriter struct {
	strings.Builder
	onWrite func()
}

func (w *observedWriter) Write(data []byte) (int, error) {
	if w.onWrite != nil {
		w.onWrite()
	}
	return w.Builder.Write(data)
}

type commandResult struct {
	status         int
	stdout, stderr string
}

// runCommand splits commandLine at spaces, and appends args unchanged.
func (h *testHome) runCommand(ctx context.Context, commandLine string, args ...string) commandResult {
	var stdout strings.Builder
	stderr := observedWriter{onWrite: h.onStderr}
	status := Run(ctx, h.t.Context(), Options{
		Args: append(strings.Fields(commandLine), args...), Getenv: h.getEnv,
		Stdin: strings.NewReader(h.stdin), Stdout: &stdout, Stderr: &stderr,
		OpenCourt: h.openCourt, OpenDemo: h.options.OpenDemo, GetClientEnv: h.options.GetClientEnv,
	})
	require.Equal(h.t, h.openCount, h.closeCount, "every open court is closed")
	return commandResult{status, stdout.String(), stderr.String()}
}

func (h *testHome) requireStatus(expectedStatus int, commandLine string, args ...string) commandResult {
	h.t.Helper()
	result := h.runCommand(h.t.Context(), commandLine, args...)
	require.Equal(h.t, expectedStatus, result.status, "%s\n%s%s", commandLine, result.stdout, result.stderr)
	return result
}

// requireOutput runs a command that must succeed, and returns its standard output.
func (h *testHome) requireOutput(commandLine string, args ...string) string {
	h.t.Helper()
	return h.requireStatus(exitOK, commandLine, args...).stdout
}

// requireUsageError runs a command that must be rejected with expectedMessage.
func (h *testHome) requireUsageError(expectedMessage, commandLine string, args ...string) {
	h.t.Helper()
	require.Contains(h.t, h.requireStatus(exitUsage, commandLine, args...).stderr, expectedMessage)
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// decodeJSON fails unless text is exactly one JSON value.
func decodeJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func runInBothLanguages(t *testing.T, test func(*testing.T, *testHome, i18n.Lang)) {
	for _, lang := range []i18n.Lang{i18n.English, i18n.Chinese} {
		t.Run(string(lang), func(t *testing.T) { test(t, newTestHome(t, lang), lang) })
	}
}

func TestHelp(t *testing.T) {
	runInBothLanguages(t, func(t *testing.T, home *testHome, lang i18n.Lang) {
		for _, commandLine := range []string{"", "--help"} {
			result := home.requireStatus(exitOK, commandLine)
			require.Contains(t, result.stdout, i18n.HelpShow.Format(lang))
			require.Empty(t, result.stderr)
		}
		require.Zero(t, home.openCount)
	})
}

func TestUsageErrors(t *testing.T) {
	runInBothLanguages(t, func(t *testing.T, home *testHome, lang i18n.Lang) {
		for commandLine, commandPath := range map[string]string{
			"unknown": "starter", "show": "starter show", "show a b": "starter show", "list --unknown": "starter list", "list --limit x": "starter list",
		} {
			hint := i18n.SeeHelp.Format(lang, "", commandPath)
			result := home.requireStatus(exitUsage, commandLine)
			require.Contains(t, result.stderr, hint)
			require.Empty(t, result.stdout)

			result = home.requireStatus(exitUsage, commandLine+" --json")
			require.Contains(t, decodeJSON[map[string]string](t, result.stdout)["error"], hint)
		}
		require.Zero(t, home.openCount)
	})
}

func TestCourtErrors(t *testing.T) {
	runInBothLanguages(t, func(t *testing.T, home *testHome, lang i18n.Lang) {
		for _, test := range []struct {
			commandLine     string
			expectedStatus  int
			expectedMessage string
		}{
			{"show missing", exitFailed, i18n.UnknownEdict.Format(lang, "missing")},
			{"retry done", exitFailed, i18n.NotRetryable.Format(lang, "done", edict.Done.Name())},
			{"cancel paused", exitFailed, errNoEngine.Error()},
			{"list --cursor x", exitUsage, i18n.BadCursor.Format(lang, "x")},
			{"issue -", exitUsage, i18n.EmptyEdict.Format(lang)},
		} {
			result := home.requireStatus(test.expectedStatus, test.commandLine)
			require.Equal(t, "starter: "+test.expectedMessage+"\n", result.stderr)
			require.Empty(t, result.stdout)

			result = home.requireStatus(test.expectedStatus, test.commandLine+" --json")
			require.Equal(t, map[string]string{"error": test.expectedMessage}, decodeJSON[map[string]string](t, result.stdout))
		}
	})
}

func TestIssueRejectsOversizedStdin(t *testing.T) {
	home := newTestHome(t, i18n.English)
	home.stdin = strings.Repeat("x", 2*edict.MaxTextBytes+3)
	require.Contains(t, home.requireStatus(exitUsage, "issue -").stderr, i18n.InputTooLong.Format(i18n.English, edict.MaxTextBytes))
}

func TestInterruptHidesOnlyUncodedErrors(t *testing.T) {
	home := newTestHome(t, i18n.English)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.Equal(t, commandResult{status: exitInterrupted}, home.runCommand(ctx, "list"))

	home.openErr = i18n.OrderUnconfirmed.Err("paused", context.Canceled)
	result := home.runCommand(ctx, "list")
	require.Equal(t, exitFailed, result.status)
	require.Contains(t, result.stderr, home.openErr.Error())
}

func TestWatchExitStatus(t *testing.T) {
	home := newTestHome(t, i18n.English)
	for state, expectedStatus := range map[edict.State]int{edict.Done: 0, edict.Incomplete: 1, edict.Paused: 3, edict.Cancelled: 4} {
		result := home.requireStatus(expectedStatus, "watch --json "+string(state))
		require.Equal(t, state, decodeJSON[court.View](t, result.stdout).State)
	}
}

func TestReadCommands(t *testing.T) {
	runInBothLanguages(t, func(t *testing.T, home *testHome, lang i18n.Lang) {
		for commandLine, expectedTexts := range map[string][]string{
			"list":                  {i18n.ColState.Format(lang), edict.Paused.Name().Format(lang), "Write the done tool", "命令行工具"},
			"list --search missing": {i18n.NoEdicts.Format(lang)},
			"show cancelled":        {edict.Cancelled.Name().Format(lang), "Write the cancelled tool"},
			"log done":              {"stored note"},
			"report":                {i18n.MinistriesReport.Format(lang)},
			"agents":                {string(edict.Zhongshu)},
		} {
			result := home.requireStatus(exitOK, commandLine)
			for _, expected := range expectedTexts {
				require.Contains(t, result.stdout, expected, commandLine)
			}
			decodeJSON[any](t, home.requireStatus(exitOK, commandLine+" --json").stdout)
		}
		require.Zero(t, home.connectCount, "reads need no engine")
	})
}

func TestListFiltersAndPages(t *testing.T) {
	home := newTestHome(t, i18n.English)
	listIDs := func(flags string) (ids []edict.ID, nextCursor string) {
		page := decodeJSON[court.Page](t, home.requireStatus(exitOK, "list --json "+flags).stdout)
		for _, view := range page.Edicts {
			ids = append(ids, view.ID)
		}
		return ids, page.NextCursor
	}
	ids, _ := listIDs("--state done,cancelled")
	require.Equal(t, []edict.ID{"cancelled", "done"}, ids)
	ids, cursor := listIDs("--limit 3")
	require.Equal(t, []edict.ID{"paused", "cancelled", "incomplete"}, ids)
	ids, cursor = listIDs("--cursor " + cursor)
	require.Equal(t, []edict.ID{"done"}, ids)
	require.Empty(t, cursor)
}

func TestShowDefaultsToEdictLanguage(t *testing.T) {
	home := newTestHome(t, "")
	require.Contains(t, home.requireStatus(exitOK, "show paused").stdout, edict.Paused.Name().Zh)
	require.NotContains(t, home.requireStatus(exitOK, "show done").stdout, edict.Done.Name().Zh)
}

func TestReadWarnsOfInvalidSettings(t *testing.T) {
	home := newTestHome(t, i18n.English)
	require.NoError(t, os.WriteFile(filepath.Join(home.env["SANSHENG_HOME"], config.FileName), []byte("budgte: {}"), 0o600))
	result := home.requireStatus(exitOK, "list")
	require.Contains(t, result.stdout, "Write the done tool")
	require.Contains(t, result.stderr, "budgte")
}
