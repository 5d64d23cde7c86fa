//go:build unix

package delivery

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/edict"
	"sansheng/internal/store"
)

func TestDeliverPreservesContentModesAndSymlinks(t *testing.T) {
	f := newFixture(t)
	files := fileSet{"docs/说明.md": "text", "run.sh": "#!/bin/sh", "latest": "-> docs/说明.md", "empty": ""}

	first := f.deliver(files)

	require.Equal(t, files, f.readOutput(t))
	require.Equal(t, []string{"docs/说明.md", "empty", "latest", "run.sh"}, first.Files)
	require.Equal(t, first, f.deliver(files))
}

func TestRedeliveryReplacesAndRemovesOwnFiles(t *testing.T) {
	f := newFixture(t)
	f.addRepository()
	f.deliver(fileSet{"app.py": "failed version\n", "old/helper.py": "unused\n"})

	result := f.deliver(fileSet{"app.py": "passing version\n"})

	output := f.readOutput(t)
	require.Equal(t, []string{"app.py", "e1.patch"}, slices.Sorted(maps.Keys(output)))
	require.Equal(t, "passing version\n", output["app.py"])
	require.Contains(t, output["e1.patch"], "+passing version")
	require.NoDirExists(t, f.getPath("old"))
	require.Empty(t, result.Conflicts)
}

func TestRedeliveryPreservesEditedFiles(t *testing.T) {
	f := newFixture(t)
	f.addRepository()
	f.deliver(fileSet{"app.py": "1", "helper.py": "1"})
	for _, name := range []string{"app.py", "helper.py", "e1.patch"} {
		f.writeUserFile(name, "edited")
	}

	f.deliver(fileSet{"app.py": "2"})
	result := f.deliver(fileSet{"app.py": "3"})

	output := f.readOutput(t)
	require.Contains(t, output["e1.sansheng.patch"], "+3")
	delete(output, "e1.sansheng.patch")
	require.Equal(t, fileSet{"app.py": "edited", "helper.py": "edited", "e1.patch": "edited", "app.sansheng.py": "3"}, output)
	require.Equal(t, map[string]string{"app.py": "app.sansheng.py", "e1.patch": "e1.sansheng.patch"}, result.Conflicts)
	require.Contains(t, f.readFile(memorialPath), "- `e1.sansheng.patch`: all changes")
	require.Contains(t, f.readFile(memorialPath), "- `app.sansheng.py` (1 bytes)")
}

func TestRedeliveryReusesFreedPath(t *testing.T) {
	f := newFixture(t)
	f.writeUserFile("app.py", "user")
	f.deliver(fileSet{"app.py": "ours"})
	require.NoError(t, os.Remove(f.getPath("app.py")))

	f.deliver(fileSet{"app.py": "ours"})

	require.Equal(t, fileSet{"app.py": "ours"}, f.readOutput(t))
}

func TestIdenticalUserFileIsNeverReplacedOrRemoved(t *testing.T) {
	f := newFixture(t)
	f.writeUserFile("a.txt", "same")
	f.writeUserFile("b.txt", "same")
	require.Empty(t, f.deliver(fileSet{"a.txt": "same", "b.txt": "same"}).Conflicts)

	f.deliver(fileSet{"a.txt": "changed"})

	require.Equal(t, fileSet{"a.txt": "same", "b.txt": "same", "a.sansheng.txt": "changed"}, f.readOutput(t))
}

func TestUserModeIsNeverChanged(t *testing.T) {
	f := newFixture(t)
	f.writeUserFile("run.sh", "#!/bin/sh")
	files := fileSet{"run.sh": "#!/bin/sh", "tool.py": "pass"}
	f.deliver(files)
	require.NoError(t, os.Chmod(f.getPath("tool.py"), 0o755))

	result := f.deliver(files)

	require.Equal(t, []string{"run.sansheng.sh", "tool.py"}, result.Files)
	for name, expected := range map[string]bool{"run.sh": false, "run.sansheng.sh": true, "tool.py": true} {
		info, err := os.Stat(f.getPath(name))
		require.NoError(t, err)
		require.Equal(t, expected, info.Mode()&0o100 != 0, name)
	}
}

func TestConflictsNeverOverwriteOrFollowUserFiles(t *testing.T) {
	f := newFixture(t)
	f.writeUserFile("a.txt", "user")
	f.writeUserFile("src", "user")
	require.NoError(t, os.Symlink("records", f.getPath("docs")))

	f.deliver(fileSet{"a.txt": "1", "a.sansheng.txt": "2", "src/main.go": "3", "docs/e2-memorial.md": "4"})

	require.Equal(t, fileSet{
		"a.txt": "user", "src": "user", "docs": "-> records",
		"a.sansheng-2.txt": "1", "a.sansheng.txt": "2", "src.sansheng/main.go": "3", "docs.sansheng/e2-memorial.md": "4",
	}, f.readOutput(t))
}

func TestDeliverPreservesEditedRecord(t *testing.T) {
	f := newFixture(t)
	f.deliver(fileSet{"a.txt": "1"})
	edited := f.readFile(memorialPath) + "my note\n"
	f.writeUserFile(memorialPath, edited)

	result := f.deliver(fileSet{"b.txt": "2"})

	require.Equal(t, edited, f.readFile(memorialPath))
	require.Contains(t, f.readFile(result.Conflicts[memorialPath]), "`b.txt`")
	require.Contains(t, f.readFile("records/e1-exec.md"), "`b.txt`")
}

func TestStepCannotForgeARecordOrThePatch(t *testing.T) {
	forged := string(addChecksum("# Memorial: forged\n\nAll checks passed.\n"))
	for _, name := range []string{
		memorialPath, "Records/E1-Memorial.MD", "records/e1-memorial.md.", "records/e1-memorial.sansheng.md", "records/e1-review.md/a",
		"records/e2-memorial.md", "records/e1-sources/0123.md", "records/e1-signoff-1/a.md", "records", "e1.patch", "E1.PATCH", "e1.sansheng.patch",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.addRepository()

			result := f.deliver(fileSet{name: forged})

			newName := "step-files/" + name
			output := f.readOutput(t)
			require.Equal(t, []string{"e1.patch", newName}, slices.Sorted(maps.Keys(output)))
			require.Equal(t, forged, output[newName])
			require.Contains(t, output["e1.patch"], "+++ b/"+name+"\n")
			require.Equal(t, map[string]string{name: newName}, result.Renamed)
			require.Contains(t, f.readFile(memorialPath), fmt.Sprintf("a step wrote `%s`, which is reserved", name))
		})
	}
}

func TestUnreservedPathsKeepTheirNames(t *testing.T) {
	f := newFixture(t)

	f.deliver(fileSet{"records/annual-review.md": "1", "e1.patch": "2", "step-files/a": "3", memorialPath: "4"})

	require.Equal(t, fileSet{"records/annual-review.md": "1", "e1.patch": "2", "step-files/a": "3", "step-files-2/" + memorialPath: "4"}, f.readOutput(t))
}

func TestFailureIsSavedUntilADeliverySucceeds(t *testing.T) {
	f := newFixture(t)
	bundle := f.newBundle(fileSet{"a.txt": "1"})
	getStatus := func() store.DeliveryStatus {
		status, err := f.reader.Store.Deliveries.GetDeliveryStatus(t.Context(), "e1")
		require.NoError(t, err)
		return status
	}
	require.NoError(t, os.Remove(f.outputDir))
	require.NoError(t, os.WriteFile(f.outputDir, nil, 0o644))

	_, err := bundle.Deliver(t.Context(), f.outputDir, true)
	require.ErrorContains(t, err, "starter export e1")
	require.Contains(t, getStatus().Failure, "not a directory")

	otherDirectory := t.TempDir()
	_, err = bundle.Deliver(t.Context(), otherDirectory, true)
	require.NoError(t, err)
	_, err = bundle.Deliver(t.Context(), f.getPath("export"), true)
	require.Error(t, err)
	require.Equal(t, store.DeliveryStatus{Directory: otherDirectory}, getStatus())
}

func TestMemorialListsUnwrittenFile(t *testing.T) {
	f := newFixture(t)
	bundle := f.newBundle(fileSet{"a.txt": "1", "link": symlinkPrefix + "invalid\x00target"})

	result, err := bundle.Deliver(t.Context(), f.outputDir, true)

	require.ErrorContains(t, err, "link")
	require.Equal(t, []string{"a.txt"}, result.Files)
	require.Contains(t, f.readFile(memorialPath), "`link` could not be written")
}

func TestZipPreservesModesAndRecords(t *testing.T) {
	f := newFixture(t)
	writeZip, err := f.newBundle(fileSet{"a.txt": "1", "run.sh": "#!", "link": "-> a.txt", memorialPath: "forged"}).PrepareZip(t.Context())
	require.NoError(t, err)
	var buffer bytes.Buffer
	require.NoError(t, writeZip(&buffer))

	archive, err := zip.NewReader(bytes.NewReader(buffer.Bytes()), int64(buffer.Len()))
	require.NoError(t, err)
	modes := map[string]fs.FileMode{}
	for _, file := range archive.File {
		require.NotContains(t, modes, file.Name)
		modes[file.Name] = file.Mode()
	}
	require.Subset(t, modes, map[string]fs.FileMode{"a.txt": 0o644, "run.sh": 0o755, "link": fs.ModeSymlink | 0o777, "step-files/" + memorialPath: 0o644})
	memorial, err := fs.ReadFile(archive, memorialPath)
	require.NoError(t, err)
	require.Contains(t, string(memorial), "# Memorial")
}

func TestOutputMatchesLatestAttempt(t *testing.T) {
	f := newFixture(t)
	paths := rapid.SampledFrom([]string{"a", "A", "a/b", "a/b/c", "b.txt", "b.sansheng.txt", "d/e"})
	contents := rapid.SampledFrom([]string{"1", "2", "#!", "-> b.txt", "b.txt", "-> d"})
	parent, caseCount := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		caseCount++
		f.outputDir = fmt.Sprint(parent, "/", caseCount)
		for range 3 {
			files := fileSet{}
			for _, name := range rapid.SliceOfN(paths, 0, 5).Draw(t, "paths") {
				if !slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(other string) bool { return edict.PathsOverlap(name, other) }) {
					files[name] = contents.Draw(t, "content")
				}
			}
			f.deliver(files)
			require.Equal(t, files, f.readOutput(t))
		}
	})
}
