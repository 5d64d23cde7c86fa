package engine

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

// installSkill installs a skill agent that requires the argument "text", and loads the roster again.
func (f *fixture) installSkill(name, command string) {
	for fileName, content := range map[string]string{
		"SKILL.md":  fmt.Sprintf("---\nname: %s\ndescription: A test skill.\n---\nPass it the text.\n", name),
		"tool.yaml": fmt.Sprintf("command: %q\ninput: {type: object, required: [text]}\noutput: {type: object}\n", command),
	} {
		require.NoError(f.t, config.WriteText(f.Settings.Home.Path("skills", name, fileName), []byte(content)))
	}
	f.reloadRoster()
}

func TestSkillAgentReadsStepFilesAndReturnsChanges(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.WriteFile("in.txt", "source"), fake.NewToolCall("skill_copy", "text", "hello")), finishReply)
	f.requireSandbox()
	f.installSkill("copy", "cp in.txt a.txt; echo warning >&2; cat")

	outcome := f.runConversation(f.startPlan(fileWriteTask))

	require.Equal(t, "source", f.readFile(outcome.Changes, "a.txt"))
	require.Contains(t, f.getLatestInput(1), `{"text":"hello"}`+"\nFiles changed: a.txt")
	require.NotContains(t, f.getLatestInput(1), "warning")
}

func TestFailedSkillAgentChangesNothingAndIsCounted(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.NewToolCall("skill_broken", "text", "hello"), fake.NewToolCall("skill_broken")), writeAndFinishReply)
	f.requireSandbox()
	f.installSkill("broken", "touch b.txt; echo cause >&2; exit 3")

	outcome := f.runConversation(f.startPlan(fileWriteTask))

	require.False(t, f.openFiles(outcome.Changes).Has("b.txt"))
	require.Contains(t, f.getLatestInput(1), "exit status 3\ncause")
	stats, err := f.formatSkillStats(t.Context())
	require.NoError(t, err)
	require.Contains(t, stats, "called by bingbu: 1 calls, 1 failures", "invalid arguments are not the skill's failure")
}

func TestSkillCallDoesNotOverwriteConcurrentChange(t *testing.T) {
	f := newFixture(t)
	attempt := f.loadAttempt(f.startPlan(fileWriteTask))
	group := &skillCallGroup{stepTurn: stepTurn{&conversation{Attempt: attempt}}}
	_, err := group.mergeChanges(f.openFiles(f.storeChanges("a.txt", "first")))
	require.NoError(t, err)

	_, err = group.mergeChanges(f.openFiles(f.storeChanges("a.txt", "second")))

	require.ErrorContains(t, err, `another call has just changed "a.txt"`)
	require.Equal(t, edict.HashOf([]byte("first")), attempt.Files.Tree()["a.txt"].Hash)
}

func TestReadSkillReturnsVersionInRoster(t *testing.T) {
	f := newFixture(t, fake.CallTools(fake.NewToolCall("read_skill", "name", "copy"), fake.NewToolCall("read_skill", "name", "absent")), writeAndFinishReply)
	f.installSkill("copy", "cat")
	require.NoError(t, config.WriteText(f.Settings.Home.Path("skills", "copy", "SKILL.md"), []byte("edited after approval")))

	f.runConversation(f.startPlan(fileWriteTask))

	require.Contains(t, f.getLatestInput(1), "Pass it the text.")
	require.Contains(t, f.getLatestInput(1), `you have no skill "absent"`)
}

func TestSkillAgentOutputThatWasCutIsSaved(t *testing.T) {
	for _, exitCode := range []int{0, 3} {
		f := newFixture(t, fake.CallTools(fake.NewToolCall("skill_long", "text", "hello")), writeAndFinishReply)
		f.requireSandbox()
		f.installSkill("long", fmt.Sprintf(`echo '{"rows": ['; seq -f %%g, 20000; echo '0]}'; exit %d`, exitCode))

		f.runConversation(f.startPlan(fileWriteTask))

		require.Regexp(t, `The full output is in inputs/.output/\w+\.log`, f.getLatestInput(1))
		require.NotContains(t, f.getLatestInput(1), "is not as it has declared")
		require.NotContains(t, f.getLatestInput(1), "\n5000,")
	}
}
