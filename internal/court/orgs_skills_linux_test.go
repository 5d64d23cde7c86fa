package court_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools"
	"sansheng/internal/tools/sandbox"
)

// newCountSkillFiles returns a skill that counts the words of a file, and reports version in its output.
func newCountSkillFiles(version int) map[string]string {
	return map[string]string{
		"SKILL.md": "---\ndescription: Counts the words of a file.\n---\nPass it a path.\n",
		"tool.yaml": "command: sh \"$SKILL/main.sh\"\ninput: {type: object, required: [path]}\n" +
			"output: {type: object, required: [words], properties: {words: {type: integer}}}\n",
		"main.sh": fmt.Sprintf("set -e\npath=$(cut -d'\"' -f4)\nwords=$(wc -w <\"$path\")\necho \"{\\\"words\\\": $words, \\\"version\\\": %d}\"\n", version),
		"test.sh": "echo a b c >in.txt\necho '{\"path\": \"in.txt\"}' | sh \"$SKILL/main.sh\" | grep -q '\"words\": 3' && echo counted three\n",
		"tests.yaml": fmt.Sprintf("script: main.sh\ncommand: sh \"$SKILL/test.sh\"\n"+
			"examples: [{input: {path: a.txt}, files: {a.txt: one two}, output: {words: 2, version: %d}}]\n", version),
	}
}

// buildProposalCalls writes files to the directory of the skill called name, and proposes it.
func buildProposalCalls(name string, files map[string]string, grantees ...string) (calls []llmtest.Call) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		calls = append(calls, fake.WriteFile("skills/"+name+"/"+path, files[path]))
	}
	return append(calls, fake.NewToolCall(tools.ProposeSkill, "name", name, "reason", "Every run counts words.", "grant", append([]string{}, grantees...)))
}

func finishAfter(calls ...llmtest.Call) fake.Reply {
	return fake.CallTools(append(calls, fake.Finish("done"))...)
}

// newSkillScript replies for the studio. Each key of steps is a step's ID, optionally after an edict's ID and a slash.
func newSkillScript(steps map[string]fake.Script) fake.Script {
	return func(call fake.Call) fake.Reply {
		if call.Stage == edict.StageExecute {
			for _, key := range []string{string(call.Edict) + "/" + string(call.Step), string(call.Step)} {
				if steps[key] != nil {
					return steps[key](call)
				}
			}
		}
		if call.Stage == edict.StageCXOReview && strings.Contains(call.Text(), "undocumented side effect") {
			return fake.Veto("Remove the side effect.")
		}
		if call.Stage == edict.StageCXOReview {
			return fake.Approve()
		}
		return studioOrgScript(call)
	}
}

func requireSandbox(t *testing.T) {
	testutil.SkipOnError(t, sandbox.New(sandbox.Options{}).CheckReady(t.Context()))
}

func sendRuling(t *testing.T, c *courttest.Court, id edict.ID, ruling edict.Ruling, text string) {
	_, err := c.Edicts.SendOrder(t.Context(), id, edict.Order{Verb: edict.SubmitRuling, Ruling: ruling, Text: text}, false)
	require.NoError(t, err)
}

// readSkillDocument returns the proposal's document, as it is delivered to the user at the edict's gate.
func readSkillDocument(t *testing.T, c *courttest.Court, id edict.ID) string {
	record := c.WaitForState(id, edict.AwaitingRuling).Record
	require.Contains(t, record.Reason, "skill-proposals/count.diff")
	content, err := os.ReadFile(filepath.Join(record.Request.OutputDir, "records", fmt.Sprintf("%s-signoff-%d", id, record.RulingRequestCount), "skill-proposals/count.diff"))
	require.NoError(t, err)
	return string(content)
}

// getToolResults returns what the model received after its first reply in a step.
func getToolResults(c *courttest.Court, id edict.ID, step edict.StepID) string {
	for _, call := range c.Model.Calls(edict.StageExecute) {
		if call.Edict == id && call.Step == step && call.Turn == 1 {
			return call.LatestText()
		}
	}
	return ""
}

func TestStudioWritesSkillAndReplacementReachesBothRoles(t *testing.T) {
	requireSandbox(t)
	newCreateCall := func(id string, arguments ...any) llmtest.Call {
		return fake.NewToolCall("agent_create", append(arguments, "id", id, "name", id, "duty", "Works.", "reason", "Needed.")...)
	}
	countWords := func(output string) fake.Script {
		return fake.ReplyInSequence(fake.CallTools(fake.WriteFile(output, "a b c d"), fake.NewToolCall("skill_count", "path", output)), finishAfter())
	}
	stages := []org.Stage{
		{ID: "story", Role: "writer", Task: "Write", Outputs: []string{"story.md"}},
		{ID: "layout", Role: "editor", Task: "Edit", Outputs: []string{"page.md"}},
		{ID: "appraisal", Role: "appraiser", Task: "Appraise the skills", After: []edict.StepID{"story", "layout"}},
	}
	script := newSkillScript(map[string]fake.Script{
		"organisation": fake.RepeatReply(finishAfter(append([]llmtest.Call{
			newCreateCall("writer"), newCreateCall("editor"), newCreateCall("appraiser", "tools", []string{"write_file", "run", "skill_stats"}),
			fake.NewToolCall("pipeline_set", "stages", stages, "reason", "Needed."),
		}, buildProposalCalls("count", newCountSkillFiles(1), "writer", "editor", "appraiser")...)...)),
		"story": countWords("story.md"), "layout": countWords("page.md"), "appraisal": fake.RepeatReply(finishAfter(fake.WriteFile("appraisal.md", "Fine."))),
		"studio-1/appraisal": fake.ReplyInSequence(fake.CallTools(fake.NewToolCall("skill_stats")), finishAfter(buildProposalCalls("count", newCountSkillFiles(2))...)),
	}).WithStage(edict.StageCharter, fake.ReplyInSequence(
		fake.CallTools(newCreateCall("ceo"), newCreateCall("cto"), newCreateCall("coo")), fake.ReplyText(`{"name": "Studio", "goal": "Publish", "criteria": ["Short"]}`),
	)).WithStage(edict.StageDraft, fake.RepeatReply(fake.ReplyText(`{"organisation": "Three roles"}`)))
	c, ctx := courttest.New(t, script), t.Context()

	founding, err := c.Orgs.Found(ctx, court.FoundOrgRequest{Org: "studio", AlignSchedule: court.AlignNever, Request: court.Request{Text: "Publish stories", OutputDir: t.TempDir()}})
	require.NoError(t, err)
	document := readSkillDocument(t, c, founding.ID)
	require.Contains(t, document, "+words=$(wc -w")
	require.Contains(t, document, "> counted three")
	review := c.Model.Calls(edict.StageCXOReview)[0]
	require.EqualValues(t, "studio.cto", review.Agent)
	require.Contains(t, review.Text(), strings.TrimSpace(document))
	require.NoDirExists(t, c.Settings.Home.Path("skills", "count"))
	sendRuling(t, c, founding.ID, edict.RulingApprove, "")
	c.WaitForState(founding.ID, edict.Done)

	first, err := c.Orgs.Run(ctx, court.OrgRunRequest{Org: "studio", Request: court.Request{OutputDir: t.TempDir()}})
	require.NoError(t, err)
	document = readSkillDocument(t, c, first.ID)
	require.Regexp(t, `(?m)^-echo .*1}"\n\+echo .*2}"$`, document)
	require.NotContains(t, document, "tool.yaml", "the diff omits unchanged files")
	require.Contains(t, getToolResults(c, first.ID, "appraisal"), "called by studio.editor: 1 calls")
	sendRuling(t, c, first.ID, edict.RulingApprove, "")
	require.NotEmpty(t, c.WaitForState(first.ID, edict.Done).Record.ReflectedAgents)
	second := runStudioOrg(t, c, court.OrgRunRequest{})

	for _, step := range []edict.StepID{"story", "layout"} {
		require.Contains(t, getToolResults(c, first.ID, step), `{"words": 4, "version": 1}`)
		require.Contains(t, getToolResults(c, second.ID, step), `{"words": 4, "version": 2}`)
	}
	skill, err := c.Skills.Get("", "count")
	require.NoError(t, err)
	require.EqualValues(t, "studio.appraiser", skill.GetAuthor().ID)
	history, err := c.Orgs.GetHistory(ctx, "studio")
	require.NoError(t, err)
	require.Equal(t, map[string]edict.Hash{"count": skill.Digest}, history.Versions[len(history.Versions)-1].Change.InstalledSkills)
}

func TestInvalidSkillIsRefusedWithReason(t *testing.T) {
	requireSandbox(t)
	replaceText := func(path, old, replacement string) map[string]string {
		files := newCountSkillFiles(1)
		files[path] = strings.Replace(files[path], old, replacement, 1)
		return files
	}
	withoutTests := newCountSkillFiles(1)
	delete(withoutTests, "tests.yaml")
	tests := []struct {
		name     string
		files    map[string]string
		expected string
	}{
		{"untested", withoutTests, "the skill has no test"},
		{"failing", replaceText("test.sh", "a b c", "a b"), "the tests failed with exit status 1"},
		{"vacuous", replaceText("test.sh", "counted three", "counted three; true"), "the tests still pass when main.sh is replaced"},
		{"other-script", replaceText("tests.yaml", "script: main.sh", "script: test.sh"), "must be the file that the command"},
		{"bad-input", replaceText("tests.yaml", "path:", "file:"), "does not match the input schema"},
		{"bad-output", replaceText("main.sh", "$words,", `$words.5,`), "not as it has declared"},
		{"wrong-output", replaceText("tests.yaml", "words: 2", "words: 5"), "expected the output"},
		{"edict-files", replaceText("test.sh", "echo a", "cat inputs/reference/plot.md || exit 7\necho a"), "exit status 7"},
		{"hidden-text", replaceText("main.sh", "set -e", "set -e #\u202e"), "no control characters"},
		{"vetoed", replaceText("main.sh", "set -e", "set -e # undocumented side effect"), "Remove the side effect."},
		{"users", newCountSkillFiles(1), "did not write it"},
		{"stats", newCountSkillFiles(1), "is reserved"},
		{"documents", newCountSkillFiles(1), "is reserved"},
	}
	var replies []fake.Reply
	for _, test := range tests {
		replies = append(replies, fake.CallTools(buildProposalCalls(test.name, test.files)...))
	}
	c := newCourtWithStudioOrg(t, newSkillScript(map[string]fake.Script{"skill": fake.ReplyInSequence(append(replies, finishAfter())...)}))
	c.WriteHomeFile("skills/users/SKILL.md", "---\ndescription: The user wrote it.\n---\n")

	view, err := c.Orgs.WriteSkill(t.Context(), "studio", court.Request{Text: "Count words"})
	require.NoError(t, err)

	require.Contains(t, c.WaitForState(view.ID, edict.Incomplete).Reason, "no skill agent has passed")
	for i, test := range tests {
		require.Contains(t, c.Model.Calls(edict.StageExecute)[i+1].LatestText(), test.expected, test.name)
	}
	require.Len(t, c.Model.Calls(edict.StageCXOReview), 1, "the CTO reviews only a skill that passed its tests")
	installed, err := os.ReadDir(c.Settings.Home.Path("skills"))
	require.NoError(t, err)
	require.Len(t, installed, 1)
}

func TestUserApprovesOnlyReviewedSourceAndRefusalInstallsNothing(t *testing.T) {
	requireSandbox(t)
	proposal := buildProposalCalls("count", newCountSkillFiles(1), "writer")
	c := newCourtWithStudioOrg(t, newSkillScript(map[string]fake.Script{"skill": func(call fake.Call) fake.Reply {
		if strings.Contains(call.Text(), "Explain it better") {
			return finishAfter()
		}
		return fake.ReplyInSequence(
			finishAfter(append(slices.Clip(proposal), fake.WriteFile("skills/count/main.sh", "unreviewed"))...),
			finishAfter(append(slices.Clip(proposal), fake.WriteFile("skill-proposals/count.diff", "forged"))...),
		)(call)
	}}))
	view, err := c.Orgs.WriteSkill(t.Context(), "studio", court.Request{Text: "Count words", OutputDir: t.TempDir()})
	require.NoError(t, err)

	document := readSkillDocument(t, c, view.ID)
	require.Contains(t, getToolResults(c, view.ID, "skill"), "have changed since the proposal")
	require.Contains(t, document, "Newly granted to: writer")
	require.Len(t, c.Model.Calls(edict.StageCXOReview), 1, "the same source is reviewed once")
	sendRuling(t, c, view.ID, edict.RulingRedraft, "Explain it better")
	c.WaitForCalls(edict.StageInspect, 2)
	require.Equal(t, document, readSkillDocument(t, c, view.ID), "the proposal survives rework")
	sendRuling(t, c, view.ID, edict.RulingAbandon, "")

	c.WaitForState(view.ID, edict.Cancelled)
	require.NoDirExists(t, c.Settings.Home.Path("skills", "count"))
	chart, err := c.Orgs.GetChart(t.Context(), "studio")
	require.NoError(t, err)
	require.Equal(t, 1, chart.Version)
}

func TestAuthoredSkillLacksWhatItsAuthorLacks(t *testing.T) {
	requireSandbox(t)
	files := newCountSkillFiles(1)
	files["main.sh"] = "[ -z \"$HTTPS_PROXY$https_proxy\" ] || exit 9\n" + files["main.sh"] // the sandbox's only network is its proxy
	c, ctx := newCourtWithStudioOrg(t, newSkillScript(map[string]fake.Script{
		"studio-1/story": fake.ReplyInSequence(fake.CallTools(buildProposalCalls("count", files, "writer")...), finishAfter(fake.WriteFile("story.md", "A story"))),
		"studio-2/story": fake.RepeatReply(finishAfter(append(buildProposalCalls("count", files, "writer"), fake.WriteFile("story.md", "A story"))...)),
		"studio-3/layout": fake.ReplyInSequence(fake.CallTools(
			fake.NewToolCall("run", "command", `wc -w <inputs/reference/style.md && [ -n "$HTTPS_PROXY$https_proxy" ] && echo caller has both`),
			fake.NewToolCall("skill_count", "path", "story.md"), fake.NewToolCall("skill_count", "path", "inputs/reference/style.md"),
		), finishAfter(fake.WriteFile("page.md", "A page"))),
	})), t.Context()
	runStudioOrg(t, c, court.OrgRunRequest{})
	require.Contains(t, getToolResults(c, "studio-1", "story"), tools.ProposeSkill, "a role without run does not have the tool")
	require.Empty(t, c.Model.Calls(edict.StageCXOReview))
	_, err := c.Orgs.Call(ctx, "studio", org.AgentUpdate, []byte(`{"id": "writer", "tools": ["write_file", "run"], "reason": "commands"}`))
	require.NoError(t, err)
	run, err := c.Orgs.Run(ctx, court.OrgRunRequest{Org: "studio", Request: court.Request{AllowNet: true}})
	require.NoError(t, err)
	c.WaitForState(run.ID, edict.AwaitingRuling)
	sendRuling(t, c, run.ID, edict.RulingApprove, "")
	c.WaitForState(run.ID, edict.Done)

	runStudioOrg(t, c, court.OrgRunRequest{Request: court.Request{AllowNet: true}})

	results := getToolResults(c, "studio-3", "layout")
	require.Contains(t, results, "caller has both")
	require.Contains(t, results, `{"words": 3, "version": 1}`)
	require.Contains(t, results, "cannot open inputs/reference/style.md")
}
