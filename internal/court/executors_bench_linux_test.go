package court_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/tools/acp"
	"sansheng/internal/tools/acp/acptest"
	"sansheng/internal/tools/sandbox"
)

// BenchmarkAgentStep compares a step of 20 commands, with its gateway, checkpoints and verification, to the same agent alone in the
// sandbox. The model answers at once, which is the worst case. The target is a ratio-to-limit of at most 1, where the limit is 1.1
// times the agent's own time plus a second.
func BenchmarkAgentStep(b *testing.B) {
	const commandCount = 20
	for _, name := range []string{"claude", "codex", "opencode", "qwen"} {
		b.Run(name, func(b *testing.B) {
			acptest.RequireAgent(b, name)
			agentModel := func(call fake.Call) fake.Reply {
				finishedCount := strings.Count(call.Text(), "right-42")
				if finishedCount >= commandCount {
					return fake.ReplyText("Done.")
				}
				return fake.CallTools(acptest.NewShellCall(name, fmt.Sprintf("echo %d right-$((6 * 7)) | tee -a answer.txt", finishedCount)))
			}
			// The step runs between the review and the inspection.
			script, stageTimes := newAgentScript().WithStage(edict.StageExecute, agentModel), make(chan time.Time, 2)
			c := courttest.New(b, func(call fake.Call) fake.Reply {
				if call.Stage == edict.StageReview || call.Stage == edict.StageInspect {
					stageTimes <- time.Now()
				}
				return script(call)
			}, courttest.WithEnv("PATH", os.Getenv("PATH")), courttest.WithEnv("HOME", os.Getenv("HOME")))
			agent, err := acp.FindAgent(&c.Settings.File, name)
			require.NoError(b, err)
			c.WriteHomeFile("config.yaml", fmt.Sprintf("providers: {default: {api: %s}}\nagents: {bingbu: {executor: %s}}", agent.APIs[0], name))
			box := sandbox.New(sandbox.Options{})
			require.NoError(b, box.CheckReady(b.Context()))

			var aloneTime, stepTime time.Duration
			for b.Loop() {
				model, startTime := &fake.Model{Script: agentModel}, time.Now()
				_, err := acp.Prompt(b.Context(), box, acp.Request{
					Agent: agent, Model: fake.ModelName, Token: "dummy", API: agent.APIs[0], Prompt: "answer",
					Command: sandbox.Command{Dir: b.TempDir(), CacheDir: b.TempDir(), Service: model, Timeout: time.Minute},
				})
				aloneTime += time.Since(startTime)
				require.NoError(b, err)
				require.Len(b, model.Calls(), commandCount+1)

				view := c.Run(court.Request{Text: "answer"})
				require.Equal(b, edict.Done, view.State, view.Reason)
				reviewTime := <-stageTimes
				stepTime += (<-stageTimes).Sub(reviewTime)
			}
			alone, step := aloneTime.Seconds()/float64(b.N), stepTime.Seconds()/float64(b.N)
			b.ReportMetric(alone, "alone-s")
			b.ReportMetric(step, "step-s")
			b.ReportMetric(step/(1.1*alone+1), "ratio-to-limit")
		})
	}
}
