package cli

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func TestBackupDeleteAndRestore(t *testing.T) {
	home, _ := newRunningHome(t, approveAll)
	home.requireOutput("issue Write a tool --id e1")
	require.Contains(t, home.requireOutput("backup court.backup"), "Edicts: 1,")
	require.Contains(t, home.requireOutput("delete e1"), "Deleted e1")
	home.requireStatus(exitFailed, "show e1")

	home.env["SANSHENG_HOME"] = t.TempDir()
	require.Regexp(t, "Restored .*Edicts: 1,", home.requireOutput("restore court.backup"))
}

func TestImportReportsSkippedTasks(t *testing.T) {
	home, _ := newRunningHome(t, nil)
	const task = `{"id": "JJC-20260101-001", "title": "Write a tool", "state": "Done"}`
	writeFile(t, "old/data/tasks_source.json", "["+task+","+task+"]")
	require.Regexp(t, "(?s)same id.*Imported: edicts 1,", home.requireOutput("import edict old"))
}

func TestEnvQuotesValuesForTheShell(t *testing.T) {
	home := newTestHome(t, i18n.English)
	home.options.GetClientEnv = func(context.Context, *config.Settings) (map[string]string, error) {
		return map[string]string{"B": "it's $HOME", "A": "/plain/path"}, nil
	}
	require.Equal(t, "export A=/plain/path\nexport B='it'\\''s $HOME'\n", home.requireOutput("env"))
}

func TestDoctorFailsIfModelCannotProduceJSON(t *testing.T) {
	home, _ := newRunningHome(t, fake.RepeatReply(fake.ReplyText("Hello")))
	result := home.requireStatus(exitFailed, "doctor --json")
	require.Equal(t, false, decodeJSON[map[string]any](t, result.stdout)["ok"])
	require.Regexp(t, "(?s)✗ .*asked for JSON.*probes failed", result.stderr)
}

func TestInitSavesModelThatAnswersDespiteFailedProbes(t *testing.T) {
	home, c := newRunningHome(t, fake.RepeatReply(fake.ReplyText("Hello")))
	result := home.requireStatus(exitFailed, "init --base-url "+c.ModelURL)
	require.Contains(t, result.stdout, "The default model is now "+fake.ModelName)
	saved, err := os.ReadFile(c.Settings.Home.Path(config.FileName))
	require.NoError(t, err)
	require.Contains(t, string(saved), c.ModelURL)
}

func TestDemo(t *testing.T) {
	home, _ := newRunningHome(t, approveAll)
	var populateCount, closeCount int
	home.options.OpenDemo = func(config.Env, i18n.Lang, time.Duration) (Demo, error) {
		return Demo{
			EdictText: "Write a tool", Env: home.getEnv, Close: func() { closeCount++ },
			Populate: func(context.Context, *court.Court) error {
				populateCount++
				return nil
			},
		}, nil
	}
	require.Regexp(t, "(?s)SCRIPTED DEMO.*starter init", home.requireStatus(exitOK, "demo --out results").stderr)
	require.FileExists(t, "results/todo.py")

	result := home.requireStatus(exitFailed, "demo --open") // the test's host fails instead of waiting
	require.Contains(t, result.stdout, "Dashboard:")
	require.Equal(t, 1, populateCount)
	require.Equal(t, 2, closeCount)
}
