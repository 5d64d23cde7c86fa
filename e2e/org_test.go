package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/strictyaml"
	"sansheng/internal/support/testutil"
)

const (
	studioLesson  = "开场三秒内就要让多出来的乘客露面"
	studioEpisode = "## S1\n雾很大。\n林晚：你的票呢？\n-> S2 放行\n\n## S2\n阿雾：我们见过。\nEND\n"
)

func getExamplePath(t testing.TB, name ...string) string {
	path, err := filepath.Abs(filepath.Join(append([]string{"..", "examples", "studio"}, name...)...))
	require.NoError(t, err)
	return path
}

// newStudioScript replies for every agent of the studio example, including during its founding.
func newStudioScript(t testing.TB) fake.Script {
	var design struct {
		ID         string `json:"id"`
		org.Design `json:",inline"`
	}
	source, err := os.ReadFile(getExamplePath(t, "org.yaml"))
	require.NoError(t, err)
	require.NoError(t, strictyaml.Decode(source, &design))
	charter, err := json.Marshal(design.Charter)
	require.NoError(t, err)
	buildCreateCalls := func(layer org.Layer) (calls []llmtest.Call) {
		for _, member := range design.Members {
			if member.Layer() == layer {
				calls = append(calls, fake.NewToolCall("agent_create", "id", member.ID, "name", member.Name, "duty", member.Duty, "persona", member.Persona,
					"tools", member.Tools, "skills", member.Skills, "budget", member.Budget, "reason", "章程所需"))
			}
		}
		return calls
	}
	buildSkillCall := func(name string, arguments ...any) llmtest.Call { return fake.NewToolCall("skill_"+name, arguments...) }
	stepScripts := map[edict.StepID]fake.Script{
		"organisation": fake.ReplyInSequence(
			fake.CallTools(fake.NewToolCall("cxo_review", "from", "coo", "to", "cto", "proposal", "六个部门", "reviewType", "成本")),
			fake.CallTools(append(buildCreateCalls(org.Role), fake.Finish("忘了流水线"))...),
			fake.CallTools(
				fake.NewToolCall("pipeline_set", "stages", design.Pipeline, "reason", "依战略"),
				fake.WriteFile("reference/format.md", "剧本格式"),
				fake.Finish("已建成"),
			),
		),
		"script": fake.ReplyInSequence(
			fake.CallTools(
				fake.WriteFile("script.md", studioEpisode),
				buildSkillCall("branches", "path", "script.md"),
				buildSkillCall("runtime", "text", "你的票呢？"),
			),
			fake.CallTools(fake.Finish("剧本已成")),
		),
		"production": fake.ReplyInSequence(
			fake.CallTools(buildSkillCall("subtitles", "path", "script.md", "scene",
				"S1"), buildSkillCall("subtitles", "path", "script.md", "scene", "S2"),
				buildSkillCall("subtitles", "path", "script.md", "scene",
					"S9"), buildSkillCall("runtime", "text", "我们见过。"), buildSkillCall("branches", "path", "script.md")),
			fake.CallTools(fake.WriteFile("shots.md", "分镜"), fake.Finish("分镜已成")),
		),
		"appraisal": fake.ReplyInSequence(
			fake.CallTools(fake.NewToolCall("skill_stats")),
			fake.CallTools(fake.WriteFile("appraisal.md", "考核"), fake.Finish("考核已成")),
		),
	}
	var pipelineTasks []edict.Task
	for _, stage := range design.Pipeline {
		pipelineTasks = append(pipelineTasks, edict.Task{ID: stage.ID, Outputs: stage.Outputs})
	}
	return func(call fake.Call) fake.Reply {
		switch {
		case call.Stage == edict.StageCharter && !strings.Contains(call.Text(), "悬疑"):
			return fake.AskQuestion("什么题材？")
		case call.Stage == edict.StageCharter:
			return fake.ReplyInSequence(fake.CallTools(buildCreateCalls(org.CXO)...), fake.ReplyText(string(charter)))(call)
		case call.Stage == edict.StageDraft && strings.Contains(call.Text(), "剧本须经签批"):
			return fake.ReplyText(`{"title": "战略", "organisation": "六个部门，剧本设签批点"}`)
		case call.Stage == edict.StageDraft:
			return fake.ReplyText(`{"title": "战略", "organisation": "六个部门"}`)
		case call.Stage == edict.StageReview && !strings.Contains(call.Text(), "剧本设签批点"):
			return fake.Veto("剧本须经签批")
		case call.Stage == edict.StageCXOReview:
			return fake.Approve()
		case call.Stage == edict.StageReflect && call.Agent == "studio.writer":
			return fake.ReplyText(`{"remember": "` + studioLesson + `"}`)
		case call.Stage == edict.StageReflect:
			return fake.ReplyText(`{"remember": ""}`)
		case stepScripts[call.Step] != nil:
			return stepScripts[call.Step](call)
		}
		return fake.ApproveAll(pipelineTasks...)(call)
	}
}

// getLastPrompt returns the full text of the agent's last request in a stage of edict id.
func getLastPrompt(c *harness.Court, id edict.ID, stage edict.Stage, agent edict.AgentID) (text string) {
	for _, call := range c.Model.Calls(stage) {
		if call.Edict == id && call.Agent == agent {
			text = call.Text()
		}
	}
	return text
}

func listExecutedSteps(c *harness.Court, id edict.ID) (steps []edict.StepID) {
	for _, call := range c.Model.Calls(edict.StageExecute) {
		if call.Edict == id && call.Turn == 0 {
			steps = append(steps, call.Step)
		}
	}
	slices.Sort(steps)
	return steps
}

func getOrg(c *harness.Court, id string) *court.OrgView {
	view := &court.OrgView{}
	c.RunJSON(exitOK, view, "org", "show", id)
	return view
}

func TestStudioFoundingAndRuns(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	testutil.RequireProgram(t, "python3")
	c := harness.New(t, newStudioScript(t))
	c.Run(exitOK, "skills", "import-official-hub", "--source", getExamplePath(t, "skills"))
	worker := c.StartWorker()

	awaitingAnswer := c.RunForEdict(exitWaiting, "org", "found", "--id", "studio", "--file",
		getExamplePath(t, "reference", "bible.md"), "我想做一个 AI 互动短剧平台")
	require.Equal(t, "什么题材？", awaitingAnswer.Question)
	founding := c.RunForEdict(exitWaiting, "rule", "studio-founding", "answer", "悬疑")
	require.Equal(t, 2, founding.RoundCount, "the CTO vetoes once")
	require.Contains(t, founding.Reason, "编剧部 [skill:branches skill:runtime]")
	require.Contains(t, c.ReadFile("edicts/studio-founding/records/studio-founding-signoff-2/org.yaml"), "name: 效能部")
	require.Contains(t, getLastPrompt(c, founding.ID, edict.StageExecute, "studio.coo"), "must have a pipeline")
	require.Contains(t, c.Run(exitUsage, "org", "run", "studio").Stderr(), "尚未获批准")
	c.Run(exitOK, "rule", "studio-founding", "approve")
	founded := getOrg(c, "studio")
	require.Equal(t, []any{org.Active, 6, []string{"bible.md", "format.md"}},
		[]any{founded.State, founded.CountRoles(), founded.Reference.Paths()})
	require.Equal(t, edict.AgentID("studio.coo"), founded.Reviews[0].Caller)
	require.Equal(t, "studio-align", founded.Schedules[0].Name)

	c.Run(exitWaiting, "org", "run", "studio", "第一集")
	require.Equal(t, []edict.StepID{"insight", "script"}, listExecutedSteps(c, "studio-1"), "no stage after the gate runs")
	require.Equal(t, studioEpisode, c.ReadFile("edicts/studio-1/records/studio-1-signoff-1/script.md"))
	c.Run(exitUsage, "rule", "studio-1", "redraft")
	c.Run(exitWaiting, "rule", "studio-1", "redraft", "开场太慢")
	c.Run(exitOK, "rule", "studio-1", "approve")
	require.Contains(t, getLastPrompt(c, "studio-1", edict.StageReflect, "studio.writer"), "开场太慢")
	require.Contains(t, getLastPrompt(c, "studio-1", edict.StageExecute, "studio.writer"), `"endings": ["S2"], "missing": []`)
	require.Contains(t, getLastPrompt(c, "studio-1", edict.StageExecute, "studio.producer"), `you have no tool "skill_branches"`)
	require.Regexp(t, `subtitles@\w+, called by studio.producer: 3 calls, 1 failures.*no scene S9`,
		getLastPrompt(c, "studio-1", edict.StageExecute, "studio.efficiency"))
	require.Equal(t, "1\n00:00:00,000 --> 00:00:01,250\n我们见过。\n", c.ReadFile("edicts/studio-1/subtitles/S2.srt"))

	worker.Kill()
	c.WriteFile("bible.md", strings.ReplaceAll(c.Run(exitOK, "org", "reference", "studio", "bible.md").Stdout(), "老周", "沈渡"))
	c.Run(exitOK, "org", "reference", "studio", "bible.md", "--from", "bible.md", "--reason", "船长改名")
	c.WriteFile(filepath.Join(c.Home, "skills", "runtime", "runtime.py"), `print('{"seconds": 77}')`)
	c.StartWorker()
	c.Run(exitWaiting, "org", "run", "studio", "第二集")
	c.Run(exitOK, "rule", "studio-2", "approve")
	secondRunPrompt := getLastPrompt(c, "studio-2", edict.StageExecute, "studio.writer")
	for _, expected := range []string{"沈渡", studioLesson, "inputs/previous/script.md", `{"seconds": 77}`} {
		require.Contains(t, secondRunPrompt, expected)
	}
	require.NotContains(t, secondRunPrompt, "老周")
	require.NotContains(t, getLastPrompt(c, "studio-1", edict.StageExecute, "studio.writer"), studioLesson)
	require.Contains(t, getLastPrompt(c, "studio-2", edict.StageExecute, "studio.producer"), `{"seconds": 77}`,
		"every role with the skill uses its new version")
	require.NotContains(t, getLastPrompt(c, "studio-2", edict.StageExecute, "studio.data"), "inputs/reference/bible.md",
		"a stage receives only the files that it declares")

	require.Contains(t, c.Run(exitUsage, "org", "rerun", "studio").Stderr(), "没有任何变动")
	rerun := c.RunForEdict(exitOK, "org", "rerun", "studio", "--set", "trailer=再短一些")
	require.Equal(t, []edict.StepID{"appraisal", "trailer"}, listExecutedSteps(c, rerun.ID))
	require.Equal(t, studioEpisode, c.ReadFile(filepath.Join("edicts", string(rerun.ID), "script.md")))
	c.Run(exitOK, "org", "rollback", "studio", strconv.Itoa(founded.Version))
	rerun = c.RunForEdict(exitWaiting, "org", "rerun", "studio")
	require.Equal(t, []edict.StepID{"script"}, listExecutedSteps(c, rerun.ID), "the insight stage does not read bible.md")
	require.Contains(t, getLastPrompt(c, rerun.ID, edict.StageExecute, "studio.writer"), "老周")
}
