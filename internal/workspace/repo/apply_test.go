//go:build linux || darwin

package repo

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
	"sansheng/internal/workspace"
)

// shellEdit defines "edit FILE OLD NEW", which replaces a whole line.
const shellEdit = `edit() { sed "s/^$2\$/$3/" "$1" > "$1.new"; cat "$1.new" > "$1"; rm "$1.new"; }; `

// applyFixture is a repository, and the chain of the edicts that have run on it.
type applyFixture struct {
	*repoFixture
	source Source
	chain  Chain
}

func newApplyFixture(t *testing.T, script string) *applyFixture {
	return &applyFixture{repoFixture: newRepoFixture(t, shellEdit+script)}
}

func (f *applyFixture) runAsUser(script string) string { return f.runShell(f.dir, shellEdit+script) }

// runEdict takes a snapshot and runs script on it. inheritScript first adds the earlier work that the snapshot lacks.
func (f *applyFixture) runEdict(inheritScript, script string) {
	f.chain.Files, f.source = f.createSnapshot(f.dir)
	if inheritScript != "" {
		f.runInStep(f.chain.Files, f.source, shellEdit+inheritScript)
	}
	original := maps.Clone(f.chain.Files.Tree())
	f.runInStep(f.chain.Files, f.source, shellEdit+script)
	f.chain.Increments = append(f.chain.Increments, workspace.CompareTrees(original, f.chain.Files.Tree()))
}

func (f *applyFixture) applyToWorkTree() ([]ChangedFile, error) {
	applier, err := f.source.NewApplier(f.t.Context(), f.chain)
	require.NoError(f.t, err)
	defer applier.Close()
	return applier.ApplyToWorkTree(f.t.Context())
}

// requireApply also requires that the git directory is unchanged, and that a second apply does nothing.
func (f *applyFixture) requireApply() []ChangedFile {
	const hashGitDir = "find .git -type f | sort | xargs cksum"
	gitDir := f.runAsUser(hashGitDir)
	files, err := f.applyToWorkTree()
	require.NoError(f.t, err)
	tree := f.importTree(f.dir)
	repeated, err := f.applyToWorkTree()
	require.NoError(f.t, err)
	require.Empty(f.t, repeated)
	require.Equal(f.t, tree, f.importTree(f.dir))
	require.Equal(f.t, gitDir, f.runAsUser(hashGitDir))
	return files
}

// createBranch also requires that the working tree, the index and HEAD are unchanged.
func (f *applyFixture) createBranch(name string) (Branch, error) {
	const hashState = "cat .git/HEAD .git/index 2>/dev/null | cksum; git rev-parse -q --verify HEAD || true"
	tree, state := f.importTree(f.dir), f.runAsUser(hashState)
	applier, err := f.source.NewApplier(f.t.Context(), f.chain)
	require.NoError(f.t, err)
	defer applier.Close()
	branch, err := applier.CreateBranch(f.t.Context(), BranchRequest{Name: name, Message: "Title\n\nEdict: e1\n", Trailer: "Edict: e1"})
	require.Equal(f.t, tree, f.importTree(f.dir))
	require.Equal(f.t, state, f.runAsUser(hashState))
	return branch, err
}

func (f *applyFixture) requireBranch(name string) Branch {
	branch, err := f.createBranch(name)
	require.NoError(f.t, err)
	return branch
}

// listNewLines returns the lines that the branch's commit adds, separated by spaces.
func (f *applyFixture) listNewLines(branch string) string {
	return f.runAsUser(`git show --format= ` + branch + ` | sed -n '/^+++/d; s/^+//p' | xargs`)
}

func requireCode(t testing.TB, expected i18n.Code, err error) {
	t.Helper()
	require.Equal(t, expected.ID, i18n.GetCode(err).ID, "%v", err)
}

func TestApplyToDirtyTree(t *testing.T) {
	f := newApplyFixture(t, `seq 20 > a; put b; commit one; edit a 1 staged; git add a; edit a 5 unstaged; put untracked; chmod 600 a`)
	f.runEdict("", `edit a 10 edict; put new/file; rm b`)
	f.runAsUser(`edit a 20 later`)

	f.requireBranch("work")
	require.Equal(t, "edict new/file\n", f.listNewLines("work"))
	require.Equal(t, "a\nnew/file\n", f.runAsUser("git ls-tree -r --name-only work"))
	require.Equal(t, "U u@example.com Title\n", f.runAsUser("git log --format='%an %ce %s' main..work"))

	require.Equal(t, []ChangedFile{{"a", Modified}, {"b", Deleted}, {"new/file", Added}}, f.requireApply())
	require.Equal(t, "staged unstaged edict later\n", f.runAsUser("grep '[a-z]' a | xargs"))
	require.Equal(t, "-rw-------\n", f.runAsUser("ls -l a | cut -c1-10"))
	require.Equal(t, ".git a new untracked\n", f.runAsUser("LC_ALL=C ls -A | xargs"))
}

func TestApplyAfterHeadMoved(t *testing.T) {
	f := newApplyFixture(t, `seq 20 > a; commit one`)
	f.runEdict("", `edit a 10 edict`)
	f.runAsUser(`edit a 1 moved; commit two`)

	require.Equal(t, f.runAsUser("git rev-parse HEAD"), f.requireBranch("work").Parent+"\n")
	require.Equal(t, "moved edict\n", f.runAsUser("git show work:a | grep '[a-z]' | xargs"))
	f.requireApply()
	f.runAsUser("git diff --exit-code work; commit three")
	require.Empty(t, f.requireBranch("again").Commit)
	require.Empty(t, f.runAsUser("git branch --list again"))

	f.runAsUser(`edit a edict rival; commit four`)
	branch := f.requireBranch("conflicting")
	require.Equal(t, f.source.Head, branch.Parent)
	require.Equal(t, []string{"a"}, branch.HeadConflicts)
	require.Equal(t, "edict\n", f.listNewLines("conflicting"))
}

func TestBranchRejectsChangesToUncommittedWork(t *testing.T) {
	f := newApplyFixture(t, `seq 20 > a; commit one; edit a 10 mine; put draft`)
	f.runEdict("", `edit a mine edict; echo more >> draft`)

	_, err := f.createBranch("work")
	requireCode(t, i18n.ApplyInseparable, err)
	require.ErrorContains(t, err, `"a", "draft"`)

	f.runAsUser("commit two")
	f.requireBranch("work")
	require.Equal(t, "edict more\n", f.listNewLines("work"))
}

func TestBranchIsNeverMoved(t *testing.T) {
	f := newApplyFixture(t, `put a; commit one; git branch taken; git branch dir/x; git symbolic-ref refs/heads/alias refs/heads/absent`)
	f.runEdict("", `put b`)
	first := f.requireBranch("work")
	f.runAsUser("put c; commit two")

	repeated := f.requireBranch("work")
	require.True(t, repeated.Existed)
	require.Equal(t, first.Commit, repeated.Commit)

	refs := f.runAsUser("git for-each-ref")
	require.NoError(t, f.chain.Files.Write("b", []byte("a retry's version\n")))
	for _, name := range []string{"work", "main", "taken", "TAKEN", "taken/x", "dir", "alias"} {
		_, err := f.createBranch(name)
		requireCode(t, i18n.ApplyBranchExists, err)
	}
	for _, name := range []string{"", "-f", "HEAD", "a..b", "a b", "@{-1}", "../x", "a\x00"} {
		_, err := f.createBranch(name)
		requireCode(t, i18n.ApplyInvalidBranch, err)
	}
	require.Equal(t, refs, f.runAsUser("git for-each-ref"))
}

func TestBranchWithoutCommitsOrIdentity(t *testing.T) {
	f := newApplyFixture(t, `put mine`)
	f.runEdict("", `put a`)
	_, err := f.createBranch("main")
	requireCode(t, i18n.ApplyBranchExists, err)
	require.Empty(t, f.requireBranch("work").Parent)
	require.Equal(t, "a\n", f.runAsUser("git ls-tree --name-only work"))

	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_AUTHOR_EMAIL", "")
	f.runAsUser("git config --global --unset user.email")
	_, err = f.createBranch("other")
	requireCode(t, i18n.ApplyNoIdentity, err)
}

func TestConflictChangesNothing(t *testing.T) {
	f := newApplyFixture(t, `seq 9 > text; printf 'a\0' > binary; put clean deleted dir/a linked/a; echo ignored > .gitignore; commit one`)
	f.runEdict("", `edit text 5 edict; printf 'b\0' > binary; rm -r deleted dir; put dir untracked linked/new; echo more >> clean`)
	require.NoError(t, f.chain.Files.Write("ignored", []byte("edict\n")))
	f.runAsUser(`edit text 5 mine; printf 'c\0' > binary; for f in deleted untracked ignored dir/mine; do echo mine > $f; done
		mv linked ../outside; ln -s ../outside linked`)
	tree := f.importTree(f.dir)

	_, err := f.applyToWorkTree()

	requireCode(t, i18n.ApplyConflict, err)
	require.ErrorContains(t, err, ` "binary", "deleted", "dir", "ignored", "linked/new", "text", "untracked";`)
	require.Equal(t, tree, f.importTree(f.dir))
	require.Equal(t, "a\n", f.runAsUser("ls ../outside"))
}

func TestFailedWriteIsRolledBack(t *testing.T) {
	f := newApplyFixture(t, `put a dir/deleted file z; commit one`)
	f.runEdict("", `rm -r dir file; put dir file/new new/deep/file; echo more >> a; echo more >> z`)
	applier, err := f.source.NewApplier(t.Context(), f.chain)
	require.NoError(t, err)
	defer applier.Close()
	root, err := os.OpenRoot(f.dir)
	require.NoError(t, err)
	defer root.Close()
	updates, err := applier.planWorkTree(t.Context(), workTree{root})
	require.NoError(t, err)
	const listState = "find . -name .git -prune -o -print | sort; cat a z file dir/deleted"
	state := f.runAsUser("echo saved by an editor > z; " + listState)

	requireCode(t, i18n.ApplyConcurrentEdit, workTree{root}.writeUpdates(t.Context(), updates))

	require.Equal(t, state, f.runAsUser(listState))
}

func TestApplyChainOfThreeFollowUps(t *testing.T) {
	scripts := []string{"put new; edit a 5 one; edit a 10 temporary; ", "edit new new two; edit a one two; ", "put third; edit a 15 three; ", "edit a temporary 10; "}
	for name, testCase := range map[string]struct {
		// appliedCount is how many edicts the user applies, each before the next is issued.
		appliedCount int
		afterApply   string
		// lateScript is what the user applies after the last edict has been issued.
		lateScript string
	}{
		"none applied":       {},
		"first applied":      {appliedCount: 1, afterApply: "true"},
		"all applied":        {appliedCount: 3, afterApply: "true"},
		"all committed":      {appliedCount: 3, afterApply: "edit a mine 20; commit earlier; edit a 20 mine"},
		"first applied late": {lateScript: scripts[0]},
	} {
		t.Run(name, func(t *testing.T) {
			f := newApplyFixture(t, `seq 20 > a; commit one; edit a 20 mine`)
			var inheritScript string
			for i, script := range scripts {
				f.runEdict(inheritScript, script)
				inheritScript += script
				if i < testCase.appliedCount {
					f.requireApply()
					f.runAsUser(testCase.afterApply)
					inheritScript = ""
				}
			}
			f.runAsUser(testCase.lateScript)

			f.requireBranch("work")
			require.Equal(t, "two three two third\n", f.runAsUser("git grep -h '[a-z]' work | xargs"))
			f.requireApply()
			require.Equal(t, f.chain.Files.Deliverables(), f.importTree(f.dir))
		})
	}
}

func TestChainWithUserEditsToEarlierWork(t *testing.T) {
	f := newApplyFixture(t, `put a; commit one`)
	f.runEdict("", "put first")
	f.requireApply()
	f.runAsUser("echo mine > first")
	f.runEdict("", "put second")

	_, err := f.createBranch("work")
	requireCode(t, i18n.ApplyInseparable, err)
	require.Equal(t, []ChangedFile{{"second", Added}}, f.requireApply())
}

func TestBranchAfterCommittedEditOfEarlierWork(t *testing.T) {
	for name, testCase := range map[string]struct {
		userScript string
		// expectedLines is empty if the commit would lack part of the first edict.
		expectedLines string
	}{
		"edit is committed":           {"edit a one mine; edit a draft 20; commit two; edit a 20 revised", "mine also two\n"},
		"only the edict is committed": {"edit a draft 20; commit two; edit a one mine", "one also two\n"},
		"one hunk is not committed":   {"edit a one mine; edit a also 10; commit two; edit a 10 also", ""},
		"nothing is committed":        {"edit a one mine", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newApplyFixture(t, `seq 20 > a; commit one; edit a 20 draft`)
			f.runEdict("", "edit a 5 one; edit a 10 also")
			f.requireApply()
			f.runAsUser(testCase.userScript)
			f.runEdict("", "edit a 15 two")

			_, err := f.createBranch("work")

			if testCase.expectedLines == "" {
				requireCode(t, i18n.ApplyInseparable, err)
				return
			}
			require.NoError(t, err)
			require.Equal(t, testCase.expectedLines, f.runAsUser("git grep -h '[a-z]' work | xargs"))
		})
	}
}

func TestBranchAfterEarlierEdictChangedUncommittablePath(t *testing.T) {
	// The pointer is what the clean filter of Git LFS stores for "new\n".
	pointer := fmt.Sprintf(`version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 4\n`, sha256.Sum256([]byte("new\n")))
	for name, testCase := range map[string]struct {
		setupScript, commitScript string
		expected                  i18n.Code
	}{
		"LFS": {
			"echo 'dir/* filter=lfs' > .gitattributes",
			"git update-index --cacheinfo 100644,$(printf '" + pointer + "' | git hash-object -w --stdin),dir/file; git commit -qm two", i18n.ApplyNeedsFilter,
		},
		"encoding":  {"echo 'dir/* working-tree-encoding=ISO-8859-1' > .gitattributes", "commit two", i18n.ApplyNeedsFilter},
		"submodule": {"(cd dir; git init -q; commit inner)", "(cd dir; commit changed); commit two", i18n.ApplyInSubmodule},
	} {
		t.Run(name, func(t *testing.T) {
			f := newApplyFixture(t, "put dir/file; "+testCase.setupScript+"; commit one 2>/dev/null")
			f.runEdict("", "echo new > dir/file")
			f.requireApply()
			f.runEdict("", "put second")
			_, err := f.createBranch("uncommitted")
			requireCode(t, testCase.expected, err)

			f.runAsUser(testCase.commitScript)
			require.Equal(t, []ChangedFile{{"second", Added}}, f.requireBranch("work").Files)
			require.True(t, f.requireBranch("work").Existed)

			f.runEdict("", "echo newer > dir/file")
			_, err = f.createBranch("changed")
			requireCode(t, testCase.expected, err)
		})
	}
}

func TestEditedEarlierWorkIsNotOmittedOnAnotherBranch(t *testing.T) {
	f := newApplyFixture(t, `put a; commit one; git branch other`)
	f.runEdict("", "put first")
	f.requireApply()
	f.runAsUser("echo mine > first; git add -A; git commit -qm two")
	f.runEdict("", "put second")
	f.runAsUser("git checkout -q other")

	_, err := f.applyToWorkTree()
	requireCode(t, i18n.ApplyConflict, err)
	require.Equal(t, []string{"first"}, f.requireBranch("work").HeadConflicts)
}

func TestUndoOfEarlierWorkConflictsWithAdjacentEdit(t *testing.T) {
	f := newApplyFixture(t, `seq 5 > a; commit one`)
	f.runEdict("", "edit a 3 debug")
	f.requireApply()
	f.runEdict("", "edit a debug 3")
	f.runAsUser("edit a 4 mine")

	_, err := f.applyToWorkTree()
	requireCode(t, i18n.ApplyConflict, err)
}

func TestApplyBinaryFilesModesAndSymlinks(t *testing.T) {
	f := newApplyFixture(t, `printf 'a\0\r\n' > binary; put tool file dir/a; ln -s file link; git config core.autocrlf input; commit one`)
	f.runEdict("", `printf 'b\0\r\n' > binary; printf '\0\377' > new.bin; chmod +x tool; rm -r link dir file; put link dir file/a; ln -s tool 中文; touch empty`)

	f.requireBranch("work")
	f.requireApply()

	require.Equal(t, f.chain.Files.Deliverables(), f.importTree(f.dir))
	require.Equal(t, f.runAsUser("git add -A; git write-tree"), f.runAsUser("git rev-parse work^{tree}"))
}

func TestApplyConvertsLineEndingsLikeGit(t *testing.T) {
	f := newApplyFixture(t, `seq 9 > converted; printf '1\r\n2\r\n' > stored-crlf; printf '*.sh eol=lf\n*.raw -text\n' > .gitattributes; seq 9 > late; commit one
		git config core.autocrlf true; rm converted; git checkout -q converted`)
	f.runEdict("", `printf '10\r\n' >> converted; printf '3\r\n' >> stored-crlf; echo 10 >> late; put new new.sh; printf 'a\r\n' > new.raw`)
	f.runAsUser("rm late; git checkout -q late")

	f.requireBranch("work")
	f.requireApply()

	require.Equal(t, f.runAsUser("git add -A 2>/dev/null; git write-tree"), f.runAsUser("git rev-parse work^{tree}"))
	applied := f.importTree(f.dir)
	f.runAsUser("rm converted stored-crlf late new*; git checkout -q -- .")
	require.Equal(t, f.importTree(f.dir), applied)
}

func TestApplyRunsNoConfiguredProgram(t *testing.T) {
	f := newApplyFixture(t, `seq 9 > a; put secret.key; commit one`)
	f.runEdict("", `edit a 9 edict`)
	f.runAsUser(`edit a 1 mine; commit two
		printf '#!/bin/sh\ntouch ~/ran\n' > ~/program; chmod +x ~/program; mkdir -p .git/hooks .git/info
		for hook in reference-transaction post-index-change pre-commit commit-msg post-commit; do cp ~/program .git/hooks/$hook; done
		for key in core.fsmonitor gpg.program merge.x.driver diff.x.textconv filter.x.clean filter.x.smudge hook.x=y.command; do git config $key ~/program; done
		git config hook.x=y.event reference-transaction; git config commit.gpgSign true
		printf '* merge=x diff=x\n*.key filter=x\n' > .git/info/attributes`)

	f.requireBranch("work")
	require.NoError(t, f.chain.Files.Write("secret.key", []byte("plain text\n")))
	f.chain.Increments = []workspace.Changes{f.chain.Files.ChangesFromBase()}
	_, err := f.createBranch("filtered")
	requireCode(t, i18n.ApplyNeedsFilter, err)
	require.Len(t, f.requireApply(), 2)

	require.NoFileExists(t, filepath.Join(os.Getenv("HOME"), "ran"))
}

func TestBranchRejectsChangesInNestedRepository(t *testing.T) {
	f := newApplyFixture(t, `put a; commit one; git init -q nested; put nested/a`)
	f.runEdict("", `put nested/b`)

	_, err := f.createBranch("work")

	requireCode(t, i18n.ApplyInSubmodule, err)
	require.Len(t, f.requireApply(), 1)

	f.runEdict("", `put second`)
	require.Equal(t, []ChangedFile{{"second", Added}}, f.requireBranch("work").Files)
}

func TestApplyReproducesRandomWorkspace(t *testing.T) {
	f := newApplyFixture(t, "true")
	m := merger{tempDir: t.TempDir()}
	rapid.Check(t, func(rt *rapid.T) {
		f.runShell(f.dir, "git clean -qfd")
		applyRandomChanges(rt, f.dir)
		w := f.openWorkspace(f.importTree(f.dir))
		_, err := f.pool.Use(t.Context(), "step", w, workspace.DirOptions{}, func(dir, _ string) error {
			applyRandomChanges(rt, dir)
			return nil
		})
		require.NoError(rt, err)
		histories, err := Chain{w, []workspace.Changes{w.ChangesFromBase()}}.loadHistories(t.Context(), m)
		require.NoError(rt, err)
		applier := &Applier{source: Source{Dir: f.dir}, merger: m, histories: histories}

		files, err := applier.ApplyToWorkTree(t.Context())
		require.NoError(rt, err)
		require.Equal(rt, ListChangedFiles(w.ChangesFromBase()), files)
		require.Equal(rt, w.Deliverables(), f.importTree(f.dir))
		files, err = applier.ApplyToWorkTree(t.Context())
		require.NoError(rt, err)
		require.Empty(rt, files)
	})
}

func TestSecondMergeNeverChangesRepetitiveText(t *testing.T) {
	testutil.RequireProgram(t, "git")
	m, random := merger{tempDir: t.TempDir()}, rand.New(rand.NewPCG(1, 2))
	insertLines := func(version fileVersion, count int) fileVersion {
		lines := slices.Collect(strings.Lines(version.content))
		for range count {
			lines = slices.Insert(lines, random.IntN(len(lines)+1), []string{"a\n", "b\n", "\n"}[random.IntN(3)])
		}
		return fileVersion{exists: true, content: strings.Join(lines, "")}
	}
	mergedCount := 0
	for range 150 {
		base := insertLines(fileVersion{}, 12)
		history := fileHistory{stages: []fileVersion{base, insertLines(base, 1)}}
		first, isClean, err := m.mergeHistory(t.Context(), history, insertLines(base, 2))
		require.NoError(t, err)
		if !isClean {
			continue
		}
		second, isClean, err := m.mergeHistory(t.Context(), history, first)
		require.NoError(t, err)
		if isClean {
			require.Equal(t, first, second, "%#v", history.stages)
			mergedCount++
		}
	}
	require.Greater(t, mergedCount, 75)
}

func TestFormatPatchForDisplay(t *testing.T) {
	const patch = "diff --git a/b b/b\nGIT binary patch\nliteral 1\nIcmV\n\ndiff --git a/a b/a\n+\t中文\x1b[2J\u202e\u009b\xc4\r\n"
	expected := "diff --git a/b b/b\nGIT binary patch\ndiff --git a/a b/a\n+\t中文" + `\x1b[2J\u202e\u009b\xc4\r` + "\n"
	require.Equal(t, expected, FormatPatchForDisplay(patch))
}

func TestApplyOmitsBuildDirectory(t *testing.T) {
	f := newApplyFixture(t, "echo one > a; git add a; git commit -qm first")
	f.runEdict("", "echo text > report.md; mkdir .sansheng-build; echo source > .sansheng-build/report.md")
	require.True(t, f.chain.Files.Has(".sansheng-build/report.md"))

	require.Len(t, f.requireApply(), 1)
	require.Equal(t, []string{"a", "report.md"}, f.importTree(f.dir).Paths())
}
