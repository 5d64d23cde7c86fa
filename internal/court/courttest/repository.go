package courttest

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/support/testutil"
)

// Repository is a user's git repository.
type Repository struct {
	Dir   string
	court *Court
}

// NewRepository returns a repository with a commit identity and one commit, of README.md.
func (c *Court) NewRepository() Repository {
	c.t.Helper()
	testutil.RequireProgram(c.t, "git")
	dir, err := filepath.EvalSymlinks(c.t.TempDir())
	require.NoError(c.t, err)
	r := Repository{dir, c}
	r.RunShell("git init -q; git config user.name User; git config user.email user@example.com; echo readme > README.md; git add .; git commit -qm Initial")
	return r
}

// RunShell runs script in the repository, without the machine's git configuration, and returns its output.
func (r Repository) RunShell(script string) string {
	t := r.court.t
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = r.Dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

// Share lets remote callers use the repository.
func (r Repository) Share() {
	root := r.court.Uploads.SharedDirectoryRoot()
	require.NoError(r.court.t, os.MkdirAll(root, 0o700))
	require.NoError(r.court.t, os.Symlink(r.Dir, filepath.Join(root, "shared")))
}

// StoreCopy stores an edict called id that has the request and the files of original, and is in state.
func (c *Court) StoreCopy(original court.View, id edict.ID, state edict.State) {
	c.t.Helper()
	c.StoreTestedEdict(id, func(record *edict.Record, _ *edict.Verification) {
		record.State, record.Request, record.Steps = state, original.Record.Request, original.Record.Steps
	})
}
