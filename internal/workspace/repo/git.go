package repo

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/support/git"
	"sansheng/internal/support/textutil"
)

// maxListingSize is the maximum size, in bytes, of a list of paths or refs.
const maxListingSize = 64 << 20

// gitRunner runs git in a directory.
type gitRunner struct {
	dir string
	// privateGitDir is a git directory that this package created. If it is set, the user's configuration is not read, so no
	// filter, diff driver or signature checker can run. If it is empty, run only commands that cannot trigger those.
	privateGitDir string
	// stdin is the standard input of each command.
	stdin string
	// extraConfig and extraEnv are "key=value" pairs for each command.
	extraConfig, extraEnv []string
}

// newCommand allows no protocol, so that a partial clone cannot fetch missing objects.
func (g gitRunner) newCommand() git.Command {
	cmd := git.Command{
		Dir: g.dir, Stdin: g.stdin, Config: []string{"core.fsmonitor=false", "core.quotePath=false"},
		// Under a hook, variables such as GIT_DIR point at some other repository.
		ShouldUnset: func(name string) bool {
			return strings.HasPrefix(name, "GIT_") && (g.privateGitDir != "" || !strings.HasPrefix(name, "GIT_CONFIG_"))
		},
		Env: []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1"},
	}
	cmd.Config = append(cmd.Config, g.extraConfig...)
	cmd.Env = append(cmd.Env, g.extraEnv...)
	if g.privateGitDir != "" {
		cmd.Env = append(cmd.Env, "GIT_DIR="+g.privateGitDir, "GIT_WORK_TREE="+g.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	return cmd
}

// runWithLimit returns git's output. If that is longer than limit, it kills git and returns limit+1 bytes.
func (g gitRunner) runWithLimit(ctx context.Context, limit int, args ...string) (string, error) {
	out, err := g.newCommand().ReadOutput(ctx, limit, args...)
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", i18n.RepoNeedsGit.Invalid()
	}
	return "", &gitError{subcommand: args[0], dir: g.dir, reason: textutil.TruncateLine(err.Error(), 400)}
}

// gitError is a failure that git reported.
type gitError struct{ subcommand, dir, reason string }

func (e *gitError) Error() string { return e.Unwrap().Error() }
func (e *gitError) Unwrap() error { return i18n.RepoGitFailed.Err(e.subcommand, e.dir, e.reason) }

func (g gitRunner) run(ctx context.Context, args ...string) (string, error) {
	out, err := g.runWithLimit(ctx, maxListingSize, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// runOptional returns git's output and ignores errors, for commands that report an empty result by failing.
func (g gitRunner) runOptional(ctx context.Context, args ...string) string {
	out, _ := g.run(ctx, args...)
	return out
}

// listFiles returns the entries of ls-files.
func (g gitRunner) listFiles(ctx context.Context, options ...string) ([]string, error) {
	out, err := g.runWithLimit(ctx, maxListingSize, append([]string{"ls-files", "-z"}, options...)...)
	if len(out) > maxListingSize {
		return nil, i18n.RepoTooManyFiles.Invalid(g.dir, MaxFiles)
	}
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// resolveGitPath returns the path of a file in the git directory. A linked worktree shares only some of those files.
func (g gitRunner) resolveGitPath(ctx context.Context, name string) (string, error) {
	return g.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
}
