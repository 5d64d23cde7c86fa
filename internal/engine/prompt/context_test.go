package prompt

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/credentials"
)

var (
	draftTurn   = edict.Turn{Stage: edict.StageDraft, Agent: edict.Zhongshu}
	inspectTurn = edict.Turn{Stage: edict.StageInspect, Agent: edict.Menxia}
)

func buildTree(paths ...string) workspace.Tree {
	tree := workspace.Tree{}
	for _, path := range paths {
		tree[path] = workspace.File{Hash: edict.HashOf(nil), Size: 1}
	}
	return tree
}

// storeBase makes contents the edict's initial files.
func storeBase(t *testing.T, snap *snapshot.Snapshot, contents map[string]string) {
	tree := workspace.Tree{}
	for path, content := range contents {
		require.NoError(t, snap.Store.PutBlobs(t.Context(), []byte(content)))
		tree[path] = workspace.File{Hash: edict.HashOf([]byte(content)), Size: int64(len(content))}
	}
	snap.Request.Base = storeJSON(t, snap, tree)
}

func mustBuildText(t *testing.T, snap *snapshot.Snapshot, turn edict.Turn) string {
	text, err := buildText(t, snap, turn)
	require.NoError(t, err)
	return text
}

func TestFileMapCountsFilesAndCollapsesChains(t *testing.T) {
	tree := buildTree(".gitignore", "pom.xml", "src/main/java/A.java", "src/main/java/util/B.java", ".github/workflows/ci.yml")

	require.Equal(t, `./ (5 files): pom.xml, .gitignore
.github/workflows/ (1): ci.yml
src/main/java/ (2): A.java
src/main/java/util/ (1): B.java`, formatFileMap(tree, maxMapBytes))
}

func TestFileMapOfLargeRepositoryHasEveryTopLevelEntry(t *testing.T) {
	paths := []string{"go.mod"}
	for i := range 10_000 {
		paths = append(paths, fmt.Sprintf("service%d/package%d/file%d.go", i%20, i%500, i))
	}

	text := formatFileMap(buildTree(paths...), contextBytesCap)

	require.LessOrEqual(t, len(text), 4<<10)
	require.Contains(t, text, "./ (10001 files): go.mod\n")
	for i := range 20 {
		require.Contains(t, text, fmt.Sprintf("\nservice%d/ (500)", i))
	}
}

func TestFileMapRespectsLimitAndCountsExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree := buildTree(rapid.SliceOfN(rapid.StringMatching(`([ab.-]{0,2}d/){0,4}[a-z]{1,12}\.go`), 1, 200).Draw(t, "paths")...)
		limit := rapid.IntRange(100, 2000).Draw(t, "limit")

		text := formatFileMap(tree, limit)

		require.LessOrEqual(t, len(text), limit)
		for _, line := range strings.Split(text, "\n")[1:] {
			dir, _, _ := strings.Cut(line, " ")
			expectedCount := 0
			for path := range tree {
				if strings.HasPrefix(path, dir) {
					expectedCount++
				}
			}
			require.Contains(t, line, fmt.Sprintf("%s (%d)", dir, expectedCount))
		}
	})
}

func TestFindNamedPaths(t *testing.T) {
	tree := buildTree("Makefile", "src/app/core.py", "tests/test_core.py", "文档/部署.md", "docs/user guide.md", "a/x.py", "b/x.py", "c/x.py", "d/x.py")
	for text, expected := range map[string]namedPaths{
		"修改src/app/core.py中的函数":               {files: []string{"src/app/core.py"}},
		"See core.py:12, then the Makefile.":  {files: []string{"src/app/core.py", "Makefile"}},
		"pytest ./tests/test_core.py::test_a": {files: []string{"tests/test_core.py"}},
		"更新部署.md和 docs/user guide.md":         {files: []string{"docs/user guide.md", "文档/部署.md"}},
		"Add tests for src/app/.":             {directories: []string{"src/app"}},
		"x.py, score.py and new.py":           {},
	} {
		require.Equal(t, expected, findNamedPaths(tree, text), text)
	}
}

func TestLargeWorkspaceIsMappedExceptForInspector(t *testing.T) {
	snap, contents := openSnapshot(t), map[string]string{}
	for i := range 300 {
		contents[fmt.Sprintf("src/module%d.py", i)] = "pass\n"
	}
	storeBase(t, snap, contents)
	snap.Plan = storeJSON(t, snap, edict.Plan{Steps: []edict.Task{{ID: "s2", Task: "Fix module7.py"}}})

	step, inspection := mustBuildText(t, snap, stepTurn), mustBuildText(t, snap, inspectTurn)

	require.Contains(t, step, "src/ (300)")
	require.Contains(t, step, "src/module7.py (5 bytes)")
	require.NotContains(t, step, "module8.py")
	require.NotContains(t, inspection, "src/ (300)")
}

func TestStepPromptPreviewsOnlySmallTextOutputs(t *testing.T) {
	snap := openSnapshot(t)
	storeBase(t, snap, map[string]string{"small.py": "small content", "large.py": strings.Repeat("large content\n", 1000), "image.bin": "binary\x00", "other.py": "other content"})
	snap.Plan = storeJSON(t, snap, edict.Plan{Steps: []edict.Task{{ID: "s2", Outputs: []string{"large.py", "image.bin", "small.py", "new.py"}}}})

	text := mustBuildText(t, snap, stepTurn)

	require.Contains(t, text, "name=\"small.py\">\nsmall content\n")
	require.NotRegexp(t, `large content|binary|other content`, text)
}

func TestLargeTableIsSampledAndSmallOneIsWhole(t *testing.T) {
	snap, table := openSnapshot(t), "id,name\n"
	for i := 1; i <= 1000; i++ {
		table += fmt.Sprintf("%d,name%d\n", i, i)
	}
	smallTable, _, _ := strings.Cut(table, "\n30,")
	storeBase(t, snap, map[string]string{"inputs/large.csv": table, "inputs/small.csv": smallTable})
	snap.Request.Notes = storeJSON(t, snap, []attach.Note{{Path: "inputs/large.csv"}, {Path: "inputs/small.csv"}})

	text := mustBuildText(t, snap, draftTurn)

	require.Contains(t, text, "inputs/large.csv (1001 rows including any header, ")
	require.Contains(t, text, "5,name5\n[992 rows omitted]\n998,name998\n999,name999\n1000,name1000\n<")
	require.Contains(t, text, smallTable)
}

func TestMaskNoticeNeedsSecretOrVisibleMask(t *testing.T) {
	const notice = "stands for a possible credential"
	snap := openSnapshot(t)
	snap.Request.Credentials = storeJSON(t, snap, credentials.Inventory{})
	require.NotContains(t, mustBuildText(t, snap, stepTurn), notice)

	snap.Steps[1].Reason = "keep " + credentials.MaskPrefix + "0123abcd"
	require.Contains(t, mustBuildText(t, snap, stepTurn), notice)

	snap.Request.Credentials = storeJSON(t, snap, credentials.Inventory{Secrets: []credentials.Secret{{Value: "unseen-value"}}})
	require.Contains(t, mustBuildText(t, snap, draftTurn), notice)
}

func TestAbridgeCommandLog(t *testing.T) {
	source := "exit status 0\n" + strings.Repeat("def parse(): pass\n", 50)
	for _, test := range []struct{ command, output, expected string }{
		{"cd src && sed -n 1,50p a.py | head -80", source, "[914 bytes of file content omitted]"},
		{"cat a.py; python3 a.py", source, source},
		{"echo $(python3 a.py)", source, source},
		{"cat result.txt", "exit status 0\n42", "exit status 0\n42"},
		{"pytest", "tests/a.py ..s. [ 40%]\n............\n..F. [100%]\n...\n1 failed", "[progress omitted]\n..F. [100%]\n...\n1 failed"},
	} {
		text := abridgeCommandLog([]edict.CommandEntry{{Tool: "run", Input: test.command, Output: test.output}})
		require.Equal(t, "[run] "+test.command+"\n"+test.expected+"\n\n", text)
	}
}

func TestFollowUpWithoutHistoryGetsMemorial(t *testing.T) {
	snap := openSnapshot(t)
	snap.Request.After, snap.Request.Memorial = "e0", storeJSON(t, snap, "the old memorial")

	require.Contains(t, mustBuildText(t, snap, draftTurn), "the old memorial")
}

func TestLongRequestDoesNotDisplaceRestOfHistory(t *testing.T) {
	snap, request := openSnapshot(t), strings.Repeat("long ", 1600)
	snap.Request.History = storeJSON(t, snap, snapshot.History{OmittedCount: 2, Edicts: []snapshot.EarlierEdict{
		{ID: "a", Request: "first " + request, Summary: "old summary"},
		{ID: "d", Request: request, Summary: "new summary", OpenFindings: "no header"},
	}})

	text := mustBuildText(t, snap, draftTurn)

	for _, expected := range []string{"first long", "omitted here: 2", "new summary", "no header"} {
		require.Contains(t, text, expected)
	}
	require.NotContains(t, text, "old summary")
	require.Less(t, len(text), 3000)
}

func TestEnvironmentIsProbedOnlyWhenNeeded(t *testing.T) {
	snap := openSnapshot(t)
	snap.Roster = storeJSON(t, snap, agents.Roster{CanRunCommands: true, Agents: []agents.Agent{{ID: stepTurn.Agent}}})
	files, err := snap.OpenWorkspace()
	require.NoError(t, err)
	hasEnvironment := func(turn edict.Turn) bool {
		isProbed := false
		text, _, err := Build(t.Context(), snap, turn, files, 8000, func(context.Context, edict.Hash) Environment {
			isProbed = true
			return Environment{Servers: []string{"postgres 15.18"}}
		})
		require.NoError(t, err)
		require.Equal(t, isProbed, strings.Contains(text, "postgres 15.18"))
		return isProbed
	}

	require.True(t, hasEnvironment(draftTurn))
	require.False(t, hasEnvironment(stepTurn), "the ministry cannot run commands")
	require.False(t, hasEnvironment(inspectTurn))
	snap.Request.Fast = true
	require.False(t, hasEnvironment(draftTurn))
}
