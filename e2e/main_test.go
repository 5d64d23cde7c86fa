// Package e2e tests the built programs as users run them, against a fake model.
package e2e

import (
	"testing"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

// The exit codes of starter and worker.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitWaiting     = 3 // the edict is paused, is blocked or awaits a ruling
	exitCancelled   = 4
	exitInterrupted = 130
)

// oneStepScript approves a plan in which bingbu writes todo.py. The edict takes four model calls.
var oneStepScript = fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py"))

// followUpScript is oneStepScript with other content for each edict, because a follow-up must change its output.
var followUpScript = oneStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
	return fake.CallTools(fake.WriteFile("todo.py", "made by s1\nfor "+string(call.Edict)+"\n"), fake.Finish("report of s1"))
})

func TestMain(m *testing.M) { harness.Main(m) }
