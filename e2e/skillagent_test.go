package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestSkillAgentValidationAndIsolation(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	callSkill := func(script string) fake.Reply { return fake.CallTools(fake.NewToolCall("skill_do", "script", script)) }
	skillScript := fake.ReplyInSequence(
		callSkill(`echo noise >&2; touch ~/marker; echo made > a.txt; echo {}`),
		callSkill(`test -e ~/marker || echo {}`),
		callSkill(`echo not json`),
		callSkill(`sleep 600`),
		fake.CallTools(fake.NewToolCall("skill_do", "script", 7)),
		callSkill(`echo x > b.txt; echo {}`),
		fake.CallTools(fake.Finish("done")),
	)
	c := harness.New(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "a.txt"), fake.NewTask("s2", "libu", "b.txt")).
		WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			if call.Step == "s2" {
				return fake.ReplyInSequence(callSkill("echo {}"), fake.CallTools(fake.WriteFile("b.txt", "libu's"), fake.Finish("done")))(call)
			}
			return skillScript(call)
		}))
	for name, declaration := range map[string]string{"broken": "command: x", "do": `command: eval "$(cut -d'"' -f4 | sed 's/\\u003e/>/g; s/\\u0026/\&/g')"
timeout: 5s
input: {type: object, properties: {script: {type: string}}}
output: {type: object}`} {
		c.WriteFile(filepath.Join(c.Home, "skills", name, "SKILL.md"), "---\ndescription: For a test.\n---\n")
		c.WriteFile(filepath.Join(c.Home, "skills", name, "tool.yaml"), declaration)
	}
	c.Run(exitOK, "issue", "Use the skill", "--id", "e1")

	var results []string
	for _, call := range c.Model.Calls(edict.StageExecute) {
		if call.Step == "s1" && call.Turn > 0 {
			results = append(results, strings.TrimSpace(call.LatestText()))
		}
	}
	require.Equal(t, []string{"{}\nFiles changed: a.txt", "{}"}, results[:2])
	for i, expected := range []string{"not as it has declared", "longer than 5s", "bad arguments", "belongs to step s2"} {
		require.Contains(t, results[2+i], expected)
	}
	require.Contains(t, getLastPrompt(c, "e1", edict.StageExecute, "libu"), `you have no tool "skill_do"`)
	require.Equal(t, "made\nlibu's", c.ReadFile("edicts/e1/a.txt")+c.ReadFile("edicts/e1/b.txt"))

	var list court.SkillAgentList
	c.RunJSON(exitOK, &list, "org", "skills")
	require.Contains(t, list.Skills[0].Problem, "input must be")
	require.Equal(t, []int{5, 2}, []int{list.Skills[1].Stats[0].CallCount, list.Skills[1].Stats[0].FailureCount})
}
