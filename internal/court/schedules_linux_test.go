package court_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

func TestCommandsAndChecksGetRunPeriod(t *testing.T) {
	testutil.SkipOnError(t, sandbox.New(sandbox.Options{}).CheckReady(t.Context()))
	const printPeriod = `echo "$SANSHENG_RUN_DATE $SANSHENG_PERIOD_START $SANSHENG_PERIOD_END [$SANSHENG_PREVIOUS_RUN_TIME]"`
	task := fake.NewTask("s1", "hubu", "period.log")
	task.Checks = []string{printPeriod + " | cmp - period.log"}
	reply := fake.CallTools(fake.NewToolCall("run", "command", printPeriod+" > period.log"))
	r := newWeeklyReport(t, fake.ApproveAll(task).WithStage(edict.StageExecute, fake.ReplyInSequence(reply, fake.CallTools(fake.Finish("Done.")))))

	_, first := r.runOnDay(4)
	_, second := r.runOnDay(11)

	require.Equal(t, "2100-01-04 2099-12-28T09:00:00+09:00 2100-01-04T09:00:00+09:00 []\n", r.readFile(first, "period.log"))
	require.Equal(t, "2100-01-11 2100-01-04T09:00:00+09:00 2100-01-11T09:00:00+09:00 [2100-01-04T09:00:00+09:00]\n", r.readFile(second, "period.log"))
}
