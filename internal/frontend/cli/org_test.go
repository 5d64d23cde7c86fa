package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

const gazetteDesign = `id: gazette
charter: {name: Gazette, goal: A short weekly note, criteria: [It is short]}
pipeline:
  - {id: note, role: writer, task: Write the note, outputs: [note.md]}
agents:
  - {id: ceo, creator: master, name: CEO, duty: Plans}
  - {id: cto, creator: master, name: CTO, duty: Reviews}
  - {id: coo, creator: master, name: COO, duty: Runs}
  - {id: writer, creator: coo, name: Writer, duty: Writes}
`

// newGazetteHome returns a home with the organisation "gazette".
func newGazetteHome(t *testing.T) (*testHome, *courttest.Court) {
	home, c := newRunningHome(t, fake.ApproveAll(fake.NewTask("note", "", "note.md")).
		WithStage(edict.StageReflect, fake.RepeatReply(fake.ReplyText(`{"remember": "Use short words."}`))))
	writeFile(t, "design/org.yaml", gazetteDesign)
	home.requireOutput("org import design")
	return home, c
}

func TestOrgRunAndRerun(t *testing.T) {
	home, c := newGazetteHome(t)
	home.requireUsageError("no finished run", "org align gazette")
	home.requireUsageError("empty", "org write-skill gazette", " ")
	require.Regexp(t, "note +Writer", home.requireOutput("org run gazette"))
	require.FileExists(t, "edicts/gazette-1/note.md")
	require.Regexp(t, "gazette .*gazette-1 done", home.requireOutput("org list"))

	home.requireUsageError("no input of gazette-1 has changed", "org rerun gazette")
	home.requireOutput("org rerun gazette --set", "note=Mention the weather")
	require.Contains(t, c.Model.Calls(edict.StageExecute)[1].Text(), "Mention the weather")
}

func TestOrgSchedules(t *testing.T) {
	home, _ := newGazetteHome(t)
	require.Contains(t, home.requireOutput("org run gazette --at", "every 2h"), "a run of gazette")
	require.Contains(t, home.requireOutput("org align gazette --at", "every 4h"), "the alignment check of gazette")
	require.Regexp(t, "gazette-run +every 2h", home.requireOutput("org show gazette"))
}

func TestOrgVersions(t *testing.T) {
	home, _ := newGazetteHome(t)
	require.Contains(t, home.requireOutput("__complete org show", ""), "gazette\n")
	home.stdin = `{"id": "editor", "name": "Editor", "duty": "Edits", "reason": "typos"}`
	require.Equal(t, "gazette is now at version 2: editor\n", home.requireOutput("org call gazette agent.create -"))
	require.Regexp(t, "agent.create +editor +typos", home.requireOutput("org versions gazette"))

	require.Contains(t, home.requireStatus(exitOK, "org dissolve gazette").stderr, "starter org rollback gazette 2")
	home.requireUsageError("has no version x", "org rollback gazette x")
	home.requireOutput("org rollback gazette 1")
	require.NotContains(t, home.requireOutput("org show gazette"), "Editor")
	require.Contains(t, home.requireOutput("org show gazette --version 2"), "Editor")
}

func TestOrgReferenceAndExport(t *testing.T) {
	home, _ := newGazetteHome(t)
	home.stdin = "first\tversion"
	home.requireOutput("org reference gazette style.md --from -")
	writeFile(t, "style.md", "second version")
	home.requireOutput("org reference gazette style.md --from style.md")
	require.Equal(t, home.stdin, home.requireOutput("org reference gazette style.md --version 2"))
	home.requireUsageError("cannot be read", "org reference gazette style.md --from missing.md")

	home.requireOutput("org export gazette")
	require.FileExists(t, "gazette/reference/style.md")
	home.requireOutput("org reference gazette style.md --remove")
	require.Contains(t, home.requireOutput("org export gazette --force"), "an import would add them")
}

func TestOrgFoundIssuesFoundingEdict(t *testing.T) {
	home, _ := newRunningHome(t, courttest.WaitForDisconnect)
	require.Contains(t, home.requireOutput("org found Publish a weekly note --id gazette --detach"), "starter watch gazette-founding")
	require.Contains(t, home.requireOutput("org"), "being founded")
}
