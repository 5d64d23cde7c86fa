package skills

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

var teaSkill = tree{ManifestFile: formatManifest("tea"), "scripts/brew.sh": "echo brewed\n", "assets/leaf.bin": "\x00\xff"}

func prefixPaths(dir string, files tree) tree {
	prefixed := tree{}
	for name, text := range files {
		prefixed[dir+"/"+name] = text
	}
	return prefixed
}

func buildZip(t *testing.T, files tree, raw ...*zip.FileHeader) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range files {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if strings.HasSuffix(name, ".sh") {
			header.SetMode(0o755)
		}
		file, err := archive.CreateHeader(header)
		require.NoError(t, err)
		_, err = file.Write([]byte(text))
		require.NoError(t, err)
	}
	for _, header := range raw {
		_, err := archive.CreateRaw(header)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return data.String()
}

func mustAdd(t *testing.T, library *Library, source string) Skill {
	t.Helper()
	skill, err := library.Add(t.Context(), AddRequest{Source: source})
	require.NoError(t, err)
	return skill
}

func TestAddFromEachKindOfSource(t *testing.T) {
	dir := writeTree(t, t.TempDir(), prefixPaths("tea", teaSkill))
	writeTree(t, dir, tree{
		"tea/.origin.json": `{"source":"forged"}`, "Downloads/SKILL.md": teaSkill[ManifestFile], "Downloads/tax.pdf": "",
		"flat.skill": buildZip(t, teaSkill), "api/latest": buildZip(t, prefixPaths("kit-main/tea", teaSkill)),
	})
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	manifestOnly := tree{ManifestFile: teaSkill[ManifestFile]}
	for source, expected := range map[string]tree{
		filepath.Join(dir, "tea"):                     teaSkill,
		filepath.Join(dir, "tea", ManifestFile):       teaSkill,
		filepath.Join(dir, "Downloads", ManifestFile): manifestOnly,
		filepath.Join(dir, "flat.skill"):              teaSkill,
		server.URL + "/tea/SKILL.md":                  manifestOnly,
		server.URL + "/flat.skill":                    teaSkill,
		server.URL + "/api/latest?slug=tea":           teaSkill,
	} {
		library := newTestLibrary(t, nil)
		skill := mustAdd(t, library, source)
		require.Equal(t, expected, readContents(t, skill), source)
		require.Equal(t, []string{"tea", source, string(skill.Digest)}, []string{skill.Name, skill.Origin.Source, string(skill.Origin.Digest)})
		require.Equal(t, []Skill{skill}, mustList(t, library))
		require.Equal(t, skill, mustAdd(t, library, source))
		update, err := library.Update(t.Context(), "", "tea")
		require.NoError(t, err)
		require.True(t, update.IsEmpty())
	}
}

func TestAddOverridesNameAndDescription(t *testing.T) {
	library, source := newTestLibrary(t, nil), writeTree(t, t.TempDir(), tree{"Code Review/SKILL.md": "Just text"})
	_, err := library.Add(t.Context(), AddRequest{Source: source})
	requireCode(t, i18n.SkillNoDescription, err)
	skill, err := library.Add(t.Context(), AddRequest{Source: source, Description: "Review."})
	require.NoError(t, err)
	require.Equal(t, []string{"code-review", "Review."}, []string{skill.Name, skill.Description})
	skill, err = library.Add(t.Context(), AddRequest{Source: source, Description: "Review.", Name: "code_review", Agent: "xingbu"})
	require.NoError(t, err)
	require.Equal(t, library.home.Path("agents", "xingbu", "skills", "code_review"), skill.Dir)

	_, err = library.Add(t.Context(), AddRequest{Source: source, Description: "Other."})
	requireCode(t, i18n.SkillNameTaken, err)
	_, err = library.Add(t.Context(), AddRequest{Source: source, Description: "Review.", Name: "../up"})
	requireCode(t, i18n.SkillBadName, err)
}

func TestAddRejectsInvalidSource(t *testing.T) {
	link := &zip.FileHeader{Name: "link"}
	link.SetMode(fs.ModeSymlink)
	tooManyFiles := tree{ManifestFile: formatManifest("tea")}
	for i := range MaxFiles {
		tooManyFiles[fmt.Sprint(i)] = ""
	}
	for _, c := range []struct{ cause, content string }{
		{"cannot be the name", buildZip(t, teaSkill, &zip.FileHeader{Name: "../out"})},
		{"cannot be the name", buildZip(t, teaSkill, &zip.FileHeader{Name: `..\out`})},
		{"cannot be the name", buildZip(t, teaSkill, &zip.FileHeader{Name: "/out"})},
		{"clashes", buildZip(t, teaSkill, &zip.FileHeader{Name: "skill.md"})},
		{"duplicate", buildZip(t, teaSkill, &zip.FileHeader{Name: ManifestFile})},
		{"is a link", buildZip(t, teaSkill, link)},
		{"a skill may have", buildZip(t, teaSkill, &zip.FileHeader{Name: "big", UncompressedSize64: MaxBytes})},
		{"a source may have", buildZip(t, teaSkill, &zip.FileHeader{Name: "bomb", UncompressedSize64: 1 << 63})},
		{"a skill may have", buildZip(t, tooManyFiles)},
		{"a skill may have", formatManifest("tea") + strings.Repeat("x", MaxManifestBytes)},
		{"not a valid zip", buildZip(t, teaSkill)[:100]},
		{"no SKILL.md", buildZip(t, tree{"README.md": ""})},
		{"a web page", "<!DOCTYPE html><title>Sign in</title>"},
	} {
		library := newTestLibrary(t, nil)
		_, err := library.Add(t.Context(), AddRequest{Source: filepath.Join(writeTree(t, t.TempDir(), tree{"file": c.content}), "file")})
		require.ErrorContains(t, err, c.cause)
		require.NoDirExists(t, library.home.Path("skills"))
	}
}

func TestAddAcceptsLeadingHTMLComment(t *testing.T) {
	source := writeTree(t, t.TempDir(), tree{"notes.md": "<!-- draft -->\nBrew."})
	skill, err := newTestLibrary(t, nil).Add(t.Context(), AddRequest{Source: filepath.Join(source, "notes.md"), Description: "Tea."})
	require.NoError(t, err)
	require.Equal(t, "notes", skill.Name)
}

func TestURLCredentialsAreNotStored(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); r.URL.Path == "/drop.md" {
			panic(http.ErrAbortHandler)
		} else if password != "sensitive1" || r.FormValue("access_token") != "sensitive2" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write([]byte(formatManifest("tea")))
	}))
	defer server.Close()
	library, authenticatedURL := newTestLibrary(t, nil), strings.Replace(server.URL, "//", "//me:sensitive1@", 1)
	skill := mustAdd(t, library, authenticatedURL+"/SKILL.md?access_token=sensitive2&v=2")
	require.Equal(t, server.URL+"/SKILL.md?v=2", skill.Origin.Source)
	_, err := library.Update(t.Context(), "", "tea")
	require.ErrorContains(t, err, "HTTP 403")
	for _, source := range []string{authenticatedURL + "/drop.md?token=sensitive2", authenticatedURL + "/%zz"} {
		_, err := library.Add(t.Context(), AddRequest{Source: source})
		require.Error(t, err)
		require.NotContains(t, err.Error(), "sensitive")
	}
}

func TestImportIsIdempotent(t *testing.T) {
	library := newTestLibrary(t, tree{"agents/libu/skills/rice/SKILL.md": formatManifest("my rice")})
	source := writeTree(t, t.TempDir(), tree{
		"skills/tea/SKILL.md": formatManifest("tea"), "skills/tea/example/SKILL.md": formatManifest("inner"),
		".hidden/rice/SKILL.md": formatManifest("rice"), "skills/bad/SKILL.md": "",
	})
	added, skipped, err := library.Import(t.Context(), source, []edict.AgentID{"hubu", "libu"})
	require.NoError(t, err)
	require.Equal(t, []string{"hubu/rice", "hubu/tea", "libu/tea"}, listLabels(added))
	require.Len(t, skipped, 3)
	requireCode(t, i18n.SkillNameTaken, skipped[0].Err)
	requireCode(t, i18n.SkillNoDescription, skipped[1].Err)

	added, skipped, err = library.Import(t.Context(), source, []edict.AgentID{"hubu"})
	require.NoError(t, err)
	require.Empty(t, added)
	require.Equal(t, []bool{true, false, true}, []bool{skipped[0].AlreadyInstalled, skipped[1].AlreadyInstalled, skipped[2].AlreadyInstalled})

	_, err = library.Add(t.Context(), AddRequest{Source: source})
	require.ErrorContains(t, err, "There are: rice, bad, tea")
	skill, err := library.Add(t.Context(), AddRequest{Source: source, Name: "tea"})
	require.NoError(t, err)
	require.Equal(t, "skills/tea", skill.Origin.Path)
}

func TestConcurrentInstalls(t *testing.T) {
	library, source := newTestLibrary(t, nil), writeTree(t, t.TempDir(), teaSkill)
	errs := make([]error, 8)
	var installs sync.WaitGroup
	for i := range errs {
		installs.Go(func() {
			_, errs[i] = Open(library.home).Add(t.Context(), AddRequest{Source: source, Name: fmt.Sprint(i % 4)})
		})
	}
	installs.Wait()
	require.Equal(t, make([]error, 8), errs)
	require.Len(t, mustList(t, library), 4)
	for _, skill := range mustList(t, library) {
		require.Equal(t, teaSkill, readContents(t, skill))
	}
}

func TestUpdateReportsChangesAndBacksUpEdits(t *testing.T) {
	library, source := newTestLibrary(t, nil), writeTree(t, t.TempDir(), teaSkill)
	skill := mustAdd(t, library, source)
	writeTree(t, skill.Dir, tree{"mine.md": "my notes\n"})
	update, err := library.Update(t.Context(), "", "tea")
	require.NoError(t, err)
	require.True(t, update.IsEmpty())
	require.True(t, update.Skill.Edited)
	requireCode(t, i18n.SkillOnlyCopy, library.Remove("", "tea"))

	writeTree(t, source, tree{"scripts/brew.sh": "echo steeped\n", "assets/leaf.bin": "\x00", "new.md": "new\n"})
	update, err = library.Update(t.Context(), "", "tea")
	require.NoError(t, err)
	require.Equal(t, [][]string{{"new.md"}, {"mine.md"}, {"assets/leaf.bin", "scripts/brew.sh"}}, [][]string{update.Added, update.Removed, update.Changed})
	require.Contains(t, update.Diff, "--- a/scripts/brew.sh\n+++ b/scripts/brew.sh\n@@ -1 +1 @@\n-echo brewed\n+echo steeped\n")
	require.Contains(t, update.Diff, "Files a/assets/leaf.bin and b/assets/leaf.bin differ\n")
	require.Equal(t, "my notes\n", readContents(t, Skill{Dir: update.BackupDir})["mine.md"])
	require.False(t, update.Skill.Edited)
	require.Equal(t, readContents(t, Skill{Dir: source}), readContents(t, update.Skill))

	writeTree(t, source, tree{ManifestFile: "broken"})
	_, err = library.Update(t.Context(), "", "tea")
	requireCode(t, i18n.SkillNoDescription, err)
	require.Equal(t, []Skill{update.Skill}, mustList(t, library))

	require.NoError(t, library.Remove("", "tea"))
	entries, err := os.ReadDir(library.home.Path("skills"))
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestUpdateAndRemoveRejectLocalSkill(t *testing.T) {
	library := newTestLibrary(t, prefixPaths("skills/tea", teaSkill))
	_, err := library.Update(t.Context(), "", "tea")
	requireCode(t, i18n.SkillNoOrigin, err)
	requireCode(t, i18n.SkillOnlyCopy, library.Remove("", "tea"))
	requireCode(t, i18n.SkillUnknown, library.Remove("", ".."))
	requireCode(t, i18n.SkillUnknown, library.Remove("hubu", "tea"))
}
