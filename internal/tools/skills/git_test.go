package skills

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
)

// testRepo is a local repository to which git rewrites https://github.com/acme/kit.
type testRepo struct {
	t                    *testing.T
	dir, url, configPath string
}

func newTestRepo(t *testing.T, files tree) testRepo {
	testutil.RequireProgram(t, "git")
	r := testRepo{t: t, dir: t.TempDir(), configPath: filepath.Join(t.TempDir(), "gitconfig")}
	r.url = "file://" + filepath.ToSlash(r.dir)
	t.Setenv("GIT_CONFIG_GLOBAL", r.configPath)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	r.runGit("config", "--global", "url."+r.url+".insteadOf", "https://github.com/acme/kit")
	r.runGit("config", "--global", "core.autocrlf", "true")
	r.runGit("init", "--initial-branch=main")
	r.commit(files)
	return r
}

func (r testRepo) runGit(args ...string) string {
	out, err := exec.Command("git", append([]string{"-C", r.dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...).CombinedOutput()
	require.NoError(r.t, err, string(out))
	return strings.TrimSpace(string(out))
}

func (r testRepo) commit(files tree) {
	writeTree(r.t, r.dir, files)
	r.runGit("add", "--all")
	r.runGit("commit", "--message=change")
}

func TestAddFromGitSources(t *testing.T) {
	r := newTestRepo(t, prefixPaths("skills/tea", teaSkill))
	r.commit(tree{"skills/rice/SKILL.md": formatManifest("rice"), ".gitattributes": "*.bin export-ignore\n"})
	commit := r.runGit("rev-parse", "HEAD")
	r.runGit("branch", "feature/tea")
	r.runGit("tag", "--annotate", "--message=one", "v1")
	r.commit(tree{"skills/tea/later.md": ""})
	for _, source := range []string{
		r.url + "#v1:skills/tea",
		r.dir + "#" + commit + ":skills/tea/",
		"https://github.com/acme/kit#feature/tea:skills/tea/SKILL.md",
		"https://github.com/acme/kit/tree/feature/tea/skills/tea",
		"https://github.com/acme/kit/blob/" + commit + "/skills/tea/SKILL.md?plain=1#L3",
		"https://raw.githubusercontent.com/acme/kit/refs/tags/v1/skills/tea/SKILL.md",
	} {
		library := newTestLibrary(t, nil)
		skill := mustAdd(t, library, source)
		require.Equal(t, teaSkill, readContents(t, skill), source)
		require.Equal(t, commit, skill.Origin.Commit)
		update, err := library.Update(t.Context(), "", "tea")
		require.NoError(t, err)
		require.True(t, update.IsEmpty())
	}
}

func TestUpdateFollowsMovedSkill(t *testing.T) {
	r, library := newTestRepo(t, prefixPaths("tea", teaSkill)), newTestLibrary(t, nil)
	_, _, err := library.Import(t.Context(), "https://github.com/acme/kit", nil)
	require.NoError(t, err)
	r.runGit("mv", "tea", "green")
	r.commit(tree{"green/new.md": "new\n"})
	update, err := library.Update(t.Context(), "", "tea")
	require.NoError(t, err)
	require.Equal(t, []string{"new.md"}, update.Added)
	require.Empty(t, update.BackupDir)
	require.Equal(t, r.runGit("rev-parse", "HEAD"), update.Skill.Origin.Commit)
}

func TestInvalidGitSourceErrors(t *testing.T) {
	r := newTestRepo(t, teaSkill)
	testutil.SkipOnError(t, os.Symlink("SKILL.md", filepath.Join(r.dir, "link")))
	r.commit(nil)
	for source, cause := range map[string]string{
		r.url:                      "is a link",
		r.url + "#nope":            "nope",
		r.url + "#:nope":           "nope",
		r.url + "#:../up":          i18n.SkillBadSource.En,
		r.url + "#--depth=2":       i18n.SkillBadSource.En,
		"ext::true":                i18n.SkillBadSource.En,
		"--upload-pack=true":       i18n.SkillBadSource.En,
		filepath.Join(r.dir, "no"): i18n.SkillBadSource.En,
		"":                         i18n.SkillBadSource.En,
	} {
		_, err := newTestLibrary(t, nil).Add(t.Context(), AddRequest{Source: source})
		require.ErrorContains(t, err, cause, source)
	}
}

func TestGitCredentialsAreNotStoredOrPrompted(t *testing.T) {
	r, library := newTestRepo(t, teaSkill), newTestLibrary(t, nil)
	stored := filepath.Join(t.TempDir(), "credentials")
	r.runGit("config", "--global", "credential.helper", "store --file="+filepath.ToSlash(stored))
	backend := &cgi.Handler{
		Path: testutil.RequireProgram(t, "git"), Args: []string{"http-backend"}, Root: "/kit",
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Join(r.dir, ".git"), "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "sensitive" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/kit" {
			_, _ = w.Write([]byte("<!DOCTYPE html>"))
		} else {
			backend.ServeHTTP(w, r)
		}
	}))
	defer server.Close()

	skill := mustAdd(t, library, strings.Replace(server.URL, "//", "//me:sensitive@", 1)+"/kit")
	require.Equal(t, teaSkill, readContents(t, skill))
	require.Equal(t, server.URL+"/kit", skill.Origin.Source)
	require.NoFileExists(t, stored)
	_, err := library.Update(t.Context(), "", "tea")
	require.ErrorContains(t, err, "HTTP 401")
	_, err = library.Add(t.Context(), AddRequest{Source: strings.Replace(server.URL, "//", "//sensitive-token@", 1) + "/kit.git"})
	require.Error(t, err)
	require.NotContains(t, err.Error(), "sensitive")
}

func FuzzParseSource(f *testing.F) {
	f.Add("github.com/a/b/blob/main/c/SKILL.md?token=x")
	f.Add("raw.githubusercontent.com/a/b/main/SKILL.md")
	f.Fuzz(func(t *testing.T, rest string) {
		if s, err := parseSource("https://me:sensitive@host" + rest); err == nil && !strings.Contains(rest, "sensitive") {
			require.NotContains(t, s.redactedSource+s.address, "sensitive")
		}
		if s, err := parseSource("https://" + rest); err == nil {
			require.True(t, strings.HasPrefix(s.address, "https://"))
		}
	})
}
