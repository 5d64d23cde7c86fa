package skills

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/support/git"
	"sansheng/internal/support/redact"
	"sansheng/internal/support/textutil"
)

const (
	maxGitErrorBytes = 600
	packPollInterval = 200 * time.Millisecond
)

// verbatimAttributes makes git archive output every file as committed, regardless of the repository's attributes.
const verbatimAttributes = "* -export-ignore -export-subst -text -eol -filter -ident -working-tree-encoding\n"

// clone fetches one commit and reads it as an archive. Nothing is checked out, so no hook, filter, symlink or submodule
// takes effect.
func (src *fetchedSource) clone(ctx context.Context, s source) error {
	if _, err := exec.LookPath("git"); err != nil {
		return i18n.SkillNeedsGit.Err()
	}
	g := gitRunner{s, filepath.Join(src.tempDir, "git")}
	if err := writeFile(g.dir, File{Path: "info/attributes", Data: []byte(verbatimAttributes)}); err != nil {
		return err
	}
	if _, err := g.readOutput(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	if s.refAndDir != "" {
		refs, err := g.readOutput(ctx, "ls-remote", "--heads", "--tags", "--", s.address)
		if err != nil {
			return err
		}
		s.ref, s.dir = splitRef(s.refAndDir, slices.DeleteFunc(strings.Fields(refs), func(f string) bool { return !strings.HasPrefix(f, "refs/") }))
	}
	src.baseDir = path.Clean(strings.Trim(s.dir, "/"))
	if !fs.ValidPath(src.baseDir) || strings.HasPrefix(s.ref, "-") {
		return i18n.SkillBadSource.Invalid()
	}
	if isManifest(path.Base(src.baseDir)) {
		src.baseDir = path.Dir(src.baseDir)
	}
	err := g.fetch(ctx, cmp.Or(s.ref, "HEAD"))
	if err == nil {
		src.commit, err = g.readOutput(ctx, "rev-parse", "--verify", "FETCH_HEAD^{commit}")
	}
	if err != nil {
		return err
	}
	archive, archiveWriter := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := g.run(ctx, archiveWriter, "archive", "--format=zip", "-0", src.commit, "--", src.baseDir)
		_ = archiveWriter.CloseWithError(err)
		done <- err
	}()
	err = src.readZip(archive)
	_ = archive.Close() // ends git if the archive was too big
	return cmp.Or(err, <-done)
}

// gitRunner runs git in a temporary repository that fetches from source.
type gitRunner struct {
	source source
	dir    string
}

// fetch polls the size of the pack files, because git has no download limit.
func (g gitRunner) fetch(ctx context.Context, ref string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for tick := time.Tick(packPollInterval); ctx.Err() == nil; <-tick {
			packs, _ := os.ReadDir(filepath.Join(g.dir, "objects", "pack"))
			for _, pack := range packs {
				if info, err := pack.Info(); err == nil && info.Size() > MaxSourceBytes {
					cancel(newSourceTooLargeError())
				}
			}
		}
	}()
	_, err := g.readOutput(ctx, "fetch", "--quiet", "--keep", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", g.source.address, ref)
	return cmp.Or(context.Cause(ctx), err)
}

func (g gitRunner) readOutput(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.run(ctx, &out, args...)
	return strings.TrimSpace(out.String()), err
}

// run uses the user's git configuration, so that proxies, mirrors and private repositories work.
func (g gitRunner) run(ctx context.Context, out io.Writer, args ...string) error {
	cmd := git.Command{
		Dir: g.dir, Config: []string{"maintenance.auto=false"}, Protocols: "https:http:ssh:git:file", WaitDelay: time.Second,
		// If the court runs from a git hook, these variables point to the user's repository.
		ShouldUnset: func(name string) bool {
			return slices.Contains([]string{"GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
		},
		Env: []string{
			"GIT_DIR=" + g.dir, "GIT_LITERAL_PATHSPECS=1",
			"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force",
		},
	}
	if s := g.source; s.authenticatedAddress != s.address {
		// Credentials stay out of the arguments, which any user can see, and out of git's stores.
		cmd.Env = append(cmd.Env, "GIT_CONFIG_COUNT=2",
			"GIT_CONFIG_KEY_0=url."+s.authenticatedAddress+".insteadOf", "GIT_CONFIG_VALUE_0="+s.address,
			"GIT_CONFIG_KEY_1=credential.helper", "GIT_CONFIG_VALUE_1=")
	}
	if err := cmd.Run(ctx, out, args...); err != nil {
		return errors.New("git: " + textutil.TruncateLine(redact.Exact(err.Error(), "…", g.source.secrets), maxGitErrorBytes))
	}
	return nil
}
