package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/tools"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/credentials/credentialstest"
)

func formatSequence(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
}

// Each turn starts from the store alone, as it does after a crash.
func TestCutOutputIsReadableInLaterTurnAndNotDelivered(t *testing.T) {
	path := fmt.Sprintf("%s/%.12s.log", tools.OverflowDir, edict.HashOf([]byte(formatSequence(30_000))))
	f := newFixture(t,
		fake.CallTools(fake.NewToolCall("run", "command", "seq 30000; exit 1"), fake.WriteFile("a.txt", "a")),
		fake.CallTools(
			fake.NewToolCall("read_file", "path", path, "offset", 15_000, "limit", 1), fake.NewToolCall("search", "path", path, "pattern", "^16000$"),
			fake.NewToolCall("read_file", "path", tools.OverflowDir+"/absent.log"),
		), finishReply)
	f.requireSandbox()

	outcome := f.runConversation(f.startPlan(edict.Task{ID: "s1", Ministry: "bingbu", Task: "Count"}))

	require.NotContains(t, f.getLatestInput(1), "\n15000\n")
	require.Contains(t, f.getLatestInput(1), "The full output is in "+path)
	require.Contains(t, f.getLatestInput(2), "15000\t15000\n")
	require.Contains(t, f.getLatestInput(2), path+":16000: 16000")
	require.Contains(t, f.getLatestInput(2), "you can read: "+path)
	require.Equal(t, []string{"a.txt"}, f.openFiles(outcome.Changes).Tree().Paths())
}

func TestCutDiffIsReadableByInspector(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.NewToolCall("read_file", "path", tools.FilesDiffPath, "offset", 90_001, "limit", 1)), fake.Accept(""))
	f.startPlan(edict.Task{ID: "s1", Ministry: "bingbu", Task: "Count"})
	f.record.Steps[0].State, f.record.Steps[0].Changes = edict.StepDone, f.storeChanges("numbers.csv", formatSequence(100_000))

	f.runConversation(f.startOffice(edict.Inspecting, edict.StageInspect, edict.Menxia))

	require.Contains(t, f.getLatestInput(0), "[The full diff is in "+tools.FilesDiffPath+"]")
	require.NotContains(t, f.getLatestInput(0), "\n90000\n")
	require.Contains(t, f.getLatestInput(1), "90001\t90000\n")
}

func TestOutputIsMaskedBeforeItIsCut(t *testing.T) {
	token := credentialstest.NewToken()
	output := strings.Repeat("\n", sandbox.OutputHeadBytes-20) + token + strings.Repeat("\n", 2*sandbox.OutputTailBytes)
	result := sandbox.Result{Output: sandbox.ShortenOutput(output), FullOutput: output}
	require.Contains(t, result.Output, token[:20])

	result = Environment{Masker: credentials.NewMasker(credentials.Inventory{}, "key")}.maskResult(t.Context(), result)

	require.NotContains(t, result.Output+result.FullOutput, token[:20])
}

func TestRunStopsAtRequestedTimeout(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.NewToolCall("run", "command", "sleep 600", "timeout_seconds", 0.1)), finishReply)
	f.requireSandbox()

	f.runConversation(f.startPlan(edict.Task{ID: "s1", Ministry: "bingbu", Task: "Wait"}))

	require.Contains(t, f.getLatestInput(1), "it ran for longer than 100ms")
}

func TestRequestedTimeoutIsLimited(t *testing.T) {
	require.Equal(t, time.Minute, Environment{Timeout: time.Minute}.withTimeout(0).Timeout)
	require.Equal(t, time.Minute, Environment{Timeout: time.Minute}.withTimeout(time.Hour).Timeout)
	require.Equal(t, 20*time.Minute, Environment{}.withTimeout(20*time.Minute).Timeout)
	require.Equal(t, maxRequestedTimeout, Environment{}.withTimeout(24*time.Hour).Timeout)
}
