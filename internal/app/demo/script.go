package demo

import (
	_ "embed"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

// The files that the scripted ministries write.
var (
	//go:embed files/todo.py.txt
	todoSource string
	//go:embed files/test_todo.py.txt
	todoTestSource string
)

var (
	edictText            = i18n.NewPhrase("Build me a command-line TODO tool", "帮我开发一个命令行 TODO 工具")
	planTitle            = i18n.NewPhrase("Command-line TODO tool (scripted demo)", "命令行 TODO 工具（脚本演示）")
	planGoal             = i18n.NewPhrase("Add, list and finish tasks from a terminal.", "在终端里添加、查看、完成待办。")
	planConstraint       = i18n.NewPhrase("Python's standard library only; tasks are kept in a JSON file.", "只用 Python 标准库；待办存于 JSON 文件。")
	commandsCriterion    = i18n.NewPhrase("add, list and done work as the README says", "add、list、done 的行为与 README 一致")
	damagedFileCriterion = i18n.NewPhrase("A damaged file is reported and never overwritten", "文件损坏时报错，绝不覆盖")
	buildTask            = i18n.NewPhrase("Write todo.py with the commands add, list and done.", "编写 todo.py，提供 add、list、done 三个命令。")
	documentTask         = i18n.NewPhrase("Write a README for add, list and done.", "为 add、list、done 编写 README。")
	testTask             = i18n.NewPhrase("Test the three commands and a damaged file.", "为三个命令及文件损坏的情形编写测试。")
	vetoReason           = i18n.NewPhrase("Nothing says what happens if the task file is damaged, so the next save could wipe the list. Require an error, and add tests.",
		"方案未考虑待办文件损坏的情形，下次保存可能清空全部待办。应要求报错，并补充测试。")
	stepReport   = i18n.NewPhrase("Written as planned.", "已按方案写成。")
	finalSummary = i18n.NewPhrase("Your TODO tool is ready. Run `python3 todo.py add \"Buy tea\"`, then `list` and `done 1`. The first plan was vetoed for ignoring a damaged file; the tool now reports one and leaves it alone. (A scripted model wrote this.)",
		"TODO 工具已办好。运行 `python3 todo.py add \"买茶\"`，再用 `list` 和 `done 1`。初稿因未考虑文件损坏被封驳；现在遇到损坏的文件会报错，不会覆盖。（以上由脚本模型写成。）")
	readme = i18n.NewPhrase("# todo\n\n    python3 todo.py add \"Buy tea\"\n    python3 todo.py list\n    python3 todo.py done 1\n\nTasks are kept in `todo.json`. Test with `python3 -m unittest`.\n",
		"# todo\n\n    python3 todo.py add \"买茶\"\n    python3 todo.py list\n    python3 todo.py done 1\n\n待办存于 `todo.json`。测试：`python3 -m unittest`。\n")
)

// newScript returns a script that vetoes the first draft and approves the second. Like a model, it decides from the request
// alone.
func newScript(lang i18n.Lang, replyDelay time.Duration) fake.Script {
	files := map[edict.StepID][2]string{"s1": {"todo.py", todoSource}, "s2": {"README.md", readme.Format(lang)}, "s3": {"test_todo.py", todoTestSource}}
	reply := func(call fake.Call) fake.Reply {
		vetoed := strings.Contains(call.Text(), vetoReason.Format(lang))
		switch {
		case call.Stage == edict.StageDraft:
			return fake.DraftPlan(buildPlan(lang, vetoed, strings.Contains(call.Text(), "python3")))
		case call.Stage == edict.StageReview && !vetoed:
			return fake.Veto(vetoReason.Format(lang))
		case call.Stage == edict.StageReview:
			return fake.Approve()
		case call.Stage == edict.StageExecute:
			return fake.CallTools(fake.WriteFile(files[call.Step][0], files[call.Step][1]), fake.Finish(stepReport.Format(lang)))
		}
		return fake.Accept(finalSummary.Format(lang))
	}
	return func(call fake.Call) fake.Reply {
		waitUnlessCancelled(call, replyDelay)
		if call.Step == "s1" {
			waitUnlessCancelled(call, replyDelay)
		}
		return reply(call)
	}
}

func waitUnlessCancelled(call fake.Call, delay time.Duration) {
	select {
	case <-time.After(delay):
	case <-call.Disconnected:
	}
}

// buildPlan includes a check only if the prompt says that python3 is available.
func buildPlan(lang i18n.Lang, vetoed, hasPython bool) edict.Plan {
	plan := edict.Plan{
		Title: planTitle.Format(lang), Background: edictText.Format(lang), Goal: planGoal.Format(lang), Constraints: []string{planConstraint.Format(lang)}, Criteria: []string{commandsCriterion.Format(lang)},
		Steps: []edict.Task{
			{ID: "s1", Ministry: "bingbu", Task: buildTask.Format(lang), Outputs: []string{"todo.py"}},
			{ID: "s2", Ministry: "libu", Task: documentTask.Format(lang), Outputs: []string{"README.md"}},
		},
	}
	if vetoed {
		test := edict.Task{ID: "s3", Ministry: "xingbu", Task: testTask.Format(lang), After: []edict.StepID{"s1"}, Outputs: []string{"test_todo.py"}}
		if hasPython {
			test.Checks = []string{"python3 -m unittest"}
		}
		plan.Criteria, plan.Steps = append(plan.Criteria, damagedFileCriterion.Format(lang)), append(plan.Steps, test)
	}
	return plan
}
