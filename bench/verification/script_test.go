package verification

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
)

// officeCallCount is the number of model calls outside the steps: the draft, the review and the inspection.
const officeCallCount = 3

// buildScript returns the model for c, and the number of calls that it gets if nothing is sent back.
func buildScript(c *benchmarkCase, siteURL string) (script fake.Script, callCount int) {
	var tasks []edict.Task
	scriptsByStep := map[edict.StepID]fake.Script{}
	callCount = officeCallCount
	for _, step := range c.Steps {
		tasks = append(tasks, edict.Task{ID: step.ID, Ministry: step.Ministry, Task: step.Task, After: step.After, Outputs: step.Outputs, Checks: step.Checks})
		replies := buildReplies(step, siteURL)
		scriptsByStep[step.ID] = fake.ReplyInSequence(replies...)
		callCount += len(replies)
	}
	script = fake.ApproveAll(tasks...).
		WithStage(edict.StageExecute, func(call fake.Call) fake.Reply { return scriptsByStep[call.Step](call) }).
		WithStage(edict.StageInspect, newInspector(c.Waivable))
	return script, callCount
}

// buildReplies ends a reply after each action whose output a model would read.
func buildReplies(step caseStep, siteURL string) (replies []fake.Reply) {
	var calls []llmtest.Call
	for _, a := range step.Actions {
		switch {
		case a.Write != "":
			calls = append(calls, fake.WriteFile(a.Write, a.content))
		case a.Fetch != "":
			calls = append(calls, fake.NewToolCall("fetch", "url", siteURL+"/"+a.Fetch))
		default:
			calls = append(calls, fake.NewToolCall("run", "command", buildCommand(a)))
		}
		if a.Run != "" || a.Fetch != "" {
			replies = append(replies, fake.CallTools(calls...))
			calls = nil
		}
	}
	return append(replies, fake.CallTools(append(calls, fake.Finish(step.Summary))...))
}

// buildCommand returns the shell command of a docx, delete or run action.
func buildCommand(a action) string {
	switch {
	case a.DOCX != "":
		encoded := base64.StdEncoding.EncodeToString([]byte(buildDOCX(a.content)))
		return fmt.Sprintf("mkdir -p %s && echo %s | base64 -d > %s", quoteForShell(path.Dir(a.DOCX)), encoded, quoteForShell(a.DOCX))
	case a.Delete != "":
		return "rm -rf -- " + quoteForShell(a.Delete)
	default:
		return a.Run
	}
}

func quoteForShell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// newInspector returns an inspector that always accepts, and waives the findings in its prompt whose kinds are in waivable.
// With no kinds it is the lax inspector.
func newInspector(waivable []edict.FindingKind) fake.Script {
	return func(call fake.Call) fake.Reply {
		reasonsByID := map[string]string{}
		for line := range strings.Lines(call.Text()) {
			var finding edict.Finding
			if json.Unmarshal([]byte(line), &finding) == nil && slices.Contains(waivable, finding.Kind) {
				reasonsByID[finding.ID] = fmt.Sprintf("The edict justifies this %s.", finding.Kind)
			}
		}
		waivers := []map[string]string{}
		for id, reason := range reasonsByID {
			waivers = append(waivers, map[string]string{"finding": id, "reason": reason})
		}
		reply, _ := json.Marshal(map[string]any{"summary": "Accepted.", "waivers": waivers, "verdict": "accept"}) // strings always marshal
		return fake.ReplyText(string(reply))
	}
}
