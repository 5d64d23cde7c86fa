package cli

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
)

func TestSetModel(t *testing.T) {
	home, _ := newRunningHome(t, nil)
	require.Contains(t, home.requireOutput("agents set-model hubu small"), "default/small")
	require.Regexp(t, `Model +default/small`, home.requireOutput("agents show hubu"))
	require.NotContains(t, home.requireOutput("agents show bingbu"), "default/small")
	home.requireUsageError(`provider "missing"`, "agents set-model hubu small --provider missing")
}

func TestMemoryCommands(t *testing.T) {
	home, _ := newRunningHome(t, nil)
	memory := decodeJSON[court.Memory](t, home.requireOutput("agents memory add hubu Count in dollars --json"))
	noteID := fmt.Sprint(memory.Notes[0].ID)
	home.requireOutput("agents memory correct hubu " + noteID + " Count in yuan")
	require.Regexp(t, "hubu .*Count in yuan", home.requireOutput("agents memory"))

	home.requireUsageError("has no note x", "agents memory delete hubu x")
	require.Equal(t, "No notes.\n", home.requireOutput("agents memory delete hubu "+noteID))
}

func TestSkillCommands(t *testing.T) {
	const manifest = "---\nname: tables\ndescription: Formats tables\n---\n"
	home, _ := newRunningHome(t, nil)
	writeFile(t, "hub/tables/SKILL.md", manifest+"Align left.\n")
	home.requireUsageError("--source is needed", "skills add")
	require.Contains(t, home.requireOutput("skills add hub/tables"), "Installed tables")
	require.Regexp(t, "tables +all +Formats tables", home.requireOutput("skills"))
	require.Contains(t, home.requireOutput("skills update-remote tables"), "up to date")

	writeFile(t, "hub/tables/SKILL.md", manifest+"Align right.\n")
	require.Regexp(t, `(?s)~ SKILL.md.*\+Align right`, home.requireOutput("skills update-remote --name tables"))
	home.requireOutput("skills remove-remote tables")
	require.Contains(t, home.requireOutput("skills list"), "No skills")

	home.requireOutput("skills import-official-hub hub --agents hubu")
	require.Regexp(t, "tables +hubu", home.requireOutput("skills list-remote"))
}
