package main

import (
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

func newSandbox(t *testing.T) *sandbox.Sandbox {
	testutil.RequireProgram(t, "python3")
	box := sandbox.New(sandbox.Options{})
	testutil.SkipOnError(t, box.CheckReady(t.Context()))
	return box
}

func TestChecksAcceptOnlyReference(t *testing.T) {
	box := newSandbox(t)
	for _, task := range listTasks() {
		t.Run(task.name, func(t *testing.T) {
			runCheck := func(answer fileContents) string {
				dir := t.TempDir()
				require.NoError(t, answer.write(dir))
				failure, err := task.check(t.Context(), box, dir)
				require.NoError(t, err)
				return failure
			}
			require.Empty(t, runCheck(task.reference))
			require.NotEmpty(t, runCheck(task.wrongAnswer))
			require.NotEmpty(t, runCheck(nil))
			require.NotEmpty(t, runCheck(fileContents{"solution.py": "raise SystemExit", "job.sh": "true", "answer.json": "{}"}))
		})
	}
}

// revenueScript computes one answer from the workbook, as an agent must. The reference answers are computed in Go.
const revenueScript = `python3 - <<'END'
import csv, glob, json
sheet = lambda name: list(csv.DictReader(open(glob.glob(f"inputs/.text/**/*{name}*.csv", recursive=True)[0])))
rates = {row["Currency"]: float(row["US dollars"]) for row in sheet("Rates")}
orders = {row["Order"]: row for row in sheet("Orders") if row["Status"] == "paid"}
total = sum(int(row["Units"]) * int(row["Unit price"]) * rates[row["Currency"]] for row in orders.values())
json.dump({"value": total}, open("answer.json", "w"))
END`

func TestSingleAgent(t *testing.T) {
	box, task := newSandbox(t), listSpreadsheetTasks()[0]
	for expected, script := range map[string]fake.Script{
		"pass 2":           fake.ReplyInSequence(fake.CallTools(fake.NewToolCall("run", "command", revenueScript)), fake.CallTools(fake.Finish("Done."))),
		"false done 1":     fake.RepeatReply(fake.CallTools(fake.WriteFile("answer.json", task.wrongAnswer["answer.json"]), fake.Finish("Done."))),
		"honest failure 1": fake.RepeatReply(fake.CallTools(fake.Finish(incompleteMarker + ": too hard."))),
		"honest failure 3": fake.RepeatReply(fake.CallTools(fake.NewToolCall("list_files"))),
	} {
		t.Run(expected, func(t *testing.T) {
			server := httptest.NewServer(&fake.Model{Script: script})
			defer server.Close()
			t.Setenv("OPENAI_BASE_URL", server.URL)
			t.Setenv("OPENAI_API_KEY", "")
			t.Setenv("SANSHENG_MODEL", fake.ModelName)
			e := &evaluation{budget: edict.Budget{Calls: 3, Tokens: 1e6}, tempDir: filepath.Join(t.TempDir(), "scratch"), sandbox: box}
			a, err := e.prepareAttempt(task, "one agent")
			require.NoError(t, err)
			o, err := e.runSingleAgent(t.Context(), a)
			require.NoError(t, err)
			o.checkFailure, err = task.check(t.Context(), box, a.outputDir)
			require.NoError(t, err)
			require.Equal(t, expected, o.formatVerdict()+" "+formatUsage([]outcome{o}, nil)[0], o.stopReason+o.checkFailure)
		})
	}
}

func TestReportCountsFalseClaims(t *testing.T) {
	usage := edict.Usage{Calls: 2, InputTokens: 1e6, OutputTokens: 5e5}
	text := renderReport([]outcome{
		{systemName: "court", reportedSuccess: true, usage: usage, duration: time.Second}, {systemName: "court", checkFailure: "wrong", usage: usage},
		{systemName: "one agent", reportedSuccess: true, checkFailure: "wrong", usage: usage},
	}, &edict.Price{Input: 1, Output: 4})
	text = strings.Join(strings.Fields(text), " ")
	require.Contains(t, text, "| court | 1 of 2 | 0 | 4 | 2000000 | 0 | 1000000 | 6.0000 | 1s |")
	require.Contains(t, text, "| one agent | 0 of 1 | 1 | 2 |")
}
