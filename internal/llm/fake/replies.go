package fake

import (
	"fmt"

	"sansheng/internal/edict"
	"sansheng/internal/llm/llmtest"
)

// ReplyText returns a reply in plain text.
func ReplyText(text string) Reply { return Reply{Text: text, Unfragmented: true} }

// NewTask returns a plan step that writes output.
func NewTask(id edict.StepID, ministry edict.AgentID, output string, after ...edict.StepID) edict.Task {
	return edict.Task{ID: id, Ministry: ministry, Task: "Write " + output, Outputs: []string{output}, After: after}
}

// NewMinistryTasks returns one independent step for each of the six ministries.
func NewMinistryTasks() (steps []edict.Task) {
	for i, ministry := range []edict.AgentID{"hubu", "libu", "bingbu", "xingbu", "gongbu", "libu_hr"} {
		steps = append(steps, NewTask(edict.StepID(fmt.Sprint("s", i+1)), ministry, string(ministry)+".md"))
	}
	return steps
}

// DraftPlan returns 中书省's reply with plan.
func DraftPlan(plan edict.Plan) Reply { return ReplyText(mustEncodeJSON(plan)) }

// DraftSteps returns 中书省's reply with a plan that consists of steps.
func DraftSteps(steps ...edict.Task) Reply {
	return DraftPlan(edict.Plan{Title: "Scripted plan", Goal: "Do as the edict says", Criteria: []string{"Every file is there"}, Steps: steps})
}

// AskQuestion returns 中书省's reply when it cannot draft yet.
func AskQuestion(text string) Reply {
	return ReplyText(mustEncodeJSON(map[string]string{"question": text}))
}

// Approve returns 门下省's approval.
func Approve() Reply { return newReview("approve", "") }

// Veto returns 门下省's veto, which fails the checklist item edge_cases.
func Veto(objections ...string) Reply { return newReview("veto", "edge_cases", objections...) }

func newReview(verdict, failedItem string, objections ...string) Reply {
	checklist := map[string]bool{}
	for _, item := range edict.Checklist {
		checklist[item] = item != failedItem
	}
	return ReplyText(mustEncodeJSON(map[string]any{"checklist": checklist, "objections": objections, "verdict": verdict}))
}

// Accept returns 门下省's acceptance of a result.
func Accept(summary string) Reply {
	return ReplyText(mustEncodeJSON(map[string]any{"summary": summary, "verdict": "accept"}))
}

// RequestRework returns 门下省's request to rework step.
func RequestRework(step edict.StepID, reason string) Reply {
	return ReplyText(mustEncodeJSON(map[string]any{"summary": "Not yet.", "rework": []edict.Rework{{Step: step, Reason: reason}}, "verdict": "rework"}))
}

// CallTools returns a reply that makes calls.
func CallTools(calls ...llmtest.Call) Reply { return Reply{Calls: calls, Unfragmented: true} }

// NewToolCall returns a call of the tool name. arguments alternates names and values.
func NewToolCall(name string, arguments ...any) llmtest.Call {
	object := map[string]any{}
	for i := 0; i < len(arguments); i += 2 {
		object[arguments[i].(string)] = arguments[i+1]
	}
	return llmtest.Call{Name: name, Arguments: mustEncodeJSON(object)}
}

// WriteFile returns a call of write_file.
func WriteFile(path, content string) llmtest.Call {
	return NewToolCall("write_file", "path", path, "content", content)
}

// Finish returns a call of finish.
func Finish(summary string) llmtest.Call { return NewToolCall("finish", "summary", summary) }

// ApproveAll returns a script that drafts steps, approves them, executes each in one turn, and accepts the result.
func ApproveAll(steps ...edict.Task) Script {
	plan := edict.Plan{Steps: steps}
	return func(call Call) Reply {
		switch call.Stage {
		case edict.StageDraft:
			return DraftSteps(steps...)
		case edict.StageReview:
			return Approve()
		case edict.StageExecute:
			var calls []llmtest.Call
			task, _ := plan.FindTask(call.Step) // a step of another plan writes no files
			for _, output := range task.Outputs {
				calls = append(calls, WriteFile(output, fmt.Sprintf("made by %s\n", call.Step)))
			}
			return CallTools(append(calls, Finish("report of "+string(call.Step)))...)
		default:
			return Accept("All is in order.")
		}
	}
}

// WithStage returns a script that uses other for stage, and s for the rest.
func (s Script) WithStage(stage edict.Stage, other Script) Script {
	return func(call Call) Reply {
		if call.Stage == stage {
			return other(call)
		}
		return s(call)
	}
}

// RepeatReply returns a script that always returns reply.
func RepeatReply(reply Reply) Script { return func(Call) Reply { return reply } }

// ReplyInSequence returns a script with one reply for each turn of a conversation. The last one repeats.
func ReplyInSequence(replies ...Reply) Script {
	return func(call Call) Reply { return replies[min(call.Turn, len(replies)-1)] }
}
