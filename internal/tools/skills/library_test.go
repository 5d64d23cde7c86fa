package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
)

type tree = map[string]string

func formatManifest(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: Use for %[1]s.\n---\nDo it well.\n", name)
}

// writeTree writes files under dir. Those that end in .sh are executable.
func writeTree(t testing.TB, dir string, files tree) string {
	for name, text := range files {
		require.NoError(t, writeFile(dir, File{Path: name, Data: []byte(text), Executable: strings.HasSuffix(name, ".sh")}))
	}
	return dir
}

func newTestLibrary(t testing.TB, files tree) *Library {
	return Open(config.Home(writeTree(t, t.TempDir(), files)))
}

func readContents(t *testing.T, skill Skill) tree {
	files, err := skill.ReadFiles()
	require.NoError(t, err)
	contents := tree{}
	for _, file := range files {
		contents[file.Path] = string(file.Data)
		if runtime.GOOS != "windows" {
			require.Equal(t, strings.HasSuffix(file.Path, ".sh"), file.Executable, file.Path)
		}
	}
	return contents
}

func listLabels(skills []Skill) (labels []string) {
	for _, skill := range skills {
		labels = append(labels, string(skill.Agent)+"/"+skill.Name)
	}
	return labels
}

func mustList(t *testing.T, library *Library) []Skill {
	skills, err := library.List()
	require.NoError(t, err)
	return skills
}

func requireCode(t *testing.T, code i18n.Code, err error) {
	t.Helper()
	require.True(t, code.Is(err), "got %v", err)
}

func TestListDoesNotModifyEmptyHome(t *testing.T) {
	library := newTestLibrary(t, nil)
	require.Empty(t, mustList(t, library))
	entries, err := os.ReadDir(string(library.home))
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestValidAgentSkillsOverrideShared(t *testing.T) {
	library := newTestLibrary(t, tree{
		"skills/README.md":                "not a skill",
		"skills/tea/SKILL.md":             formatManifest("tea"),
		"skills/代码审查/Skill.md":            formatManifest("other"),
		"skills/代码审查/.DS_Store":           "",
		"skills/empty/notes.txt":          "",
		"skills/gbk/SKILL.md":             "---\ndescription: \xb2\xe8\n---\n",
		"agents/notes.txt":                "",
		"agents/hubu/skills/tea/SKILL.md": formatManifest("tea"),
		"agents/libu/skills/tea/SKILL.md": "no front matter",
	})
	all := mustList(t, library)
	require.Equal(t, []string{"/empty", "/gbk", "/tea", "/代码审查", "hubu/tea", "libu/tea"}, listLabels(all))
	require.Contains(t, all[0].ErrorMessage, "no SKILL.md")
	require.Contains(t, all[1].ErrorMessage, "save it as UTF-8")
	require.Contains(t, all[5].ErrorMessage, "add description")
	require.Equal(t, tree{ManifestFile: formatManifest("other")}, readContents(t, all[3]))

	usable, err := library.ListForAgent("hubu")
	require.NoError(t, err)
	require.Equal(t, []string{"hubu/tea", "/代码审查"}, listLabels(usable))
	usable, err = library.ListForAgent("libu")
	require.NoError(t, err)
	require.Equal(t, []string{"/tea", "/代码审查"}, listLabels(usable))
	_, err = library.ListForAgent("../hubu")
	requireCode(t, i18n.BadAgentID, err)
}

func TestSymlinkAllowedOnlyAsSkillRoot(t *testing.T) {
	library, linkTarget := newTestLibrary(t, tree{"skills/.keep": "", "private": "x"}), writeTree(t, t.TempDir(), tree{ManifestFile: formatManifest("tea")})
	testutil.SkipOnError(t, os.Symlink(linkTarget, library.home.Path("skills", "tea")))
	require.Equal(t, "Use for tea.", mustList(t, library)[0].Description)

	require.NoError(t, os.Symlink(library.home.Path("private"), filepath.Join(linkTarget, "notes")))
	skill := mustList(t, library)[0]
	requireCode(t, i18n.SkillNotRegularFile, skill.Err)
	_, err := skill.ReadFiles()
	requireCode(t, i18n.SkillNotRegularFile, err)
}

func TestStableFilesAreCached(t *testing.T) {
	library := newTestLibrary(t, nil)
	save := func(name string, modTime time.Time) string {
		writeTree(t, string(library.home), tree{"skills/a/SKILL.md": formatManifest(name)})
		require.NoError(t, os.Chtimes(library.home.Path("skills", "a", ManifestFile), modTime, modTime))
		return mustList(t, library)[0].Description
	}
	old := time.Now().Add(-time.Hour)
	require.Equal(t, "Use for one.", save("one", old))
	require.Equal(t, "Use for one.", save("two", old))
	require.Equal(t, "Use for two.", save("two", old.Add(time.Second)))
}

func TestInterruptedUpdateIsRolledBack(t *testing.T) {
	library := newTestLibrary(t, tree{
		"skills/.draft/SKILL.md":         "half",
		"skills/.replaced-tea/SKILL.md":  formatManifest("tea"),
		"skills/.replaced-rice/SKILL.md": formatManifest("old rice"),
		"skills/rice/SKILL.md":           formatManifest("rice"),
	})
	all := mustList(t, library)
	require.Equal(t, []string{"Use for rice.", "Use for tea."}, []string{all[0].Description, all[1].Description})
	entries, err := os.ReadDir(library.home.Path("skills"))
	require.NoError(t, err)
	require.Len(t, entries, 2)
}

func BenchmarkListForAgent(b *testing.B) {
	for _, skillCount := range []int{0, 20} {
		b.Run(fmt.Sprint(skillCount, " skills of 20 files"), func(b *testing.B) {
			files := tree{}
			for i := range skillCount {
				files[fmt.Sprintf("skills/s%d/SKILL.md", i)] = formatManifest("s")
				for j := range 19 {
					files[fmt.Sprintf("skills/s%d/assets/%d", i, j)] = strings.Repeat("x", 25<<10)
				}
			}
			library, old := newTestLibrary(b, files), time.Now().Add(-time.Hour)
			for name := range files {
				require.NoError(b, os.Chtimes(library.home.Path(name), old, old))
			}
			for b.Loop() {
				_, err := library.ListForAgent("hubu")
				require.NoError(b, err)
			}
		})
	}
}
