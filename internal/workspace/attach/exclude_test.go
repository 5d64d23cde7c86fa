package attach_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
	"sansheng/internal/workspace/attach"
)

func TestDirectoryExcludesIgnoredAndCredentialFiles(t *testing.T) {
	contents := map[string]string{
		"p/.gitignore": "*.log\nbuild/\n", "p/a.log": "1", "p/main.py": "1", "p/.env": "1", "p/.env.example": "1", "p/.ssh/id_rsa": "1",
		"p/sub/.gitignore": "!keep.log\n/local.txt\n", "p/sub/keep.log": "1", "p/sub/local.txt": "1", "p/local.txt": "1",
	}
	for i := range attach.MaxFiles + 1 {
		contents[fmt.Sprint("p/build/", i)] = ""
	}
	writeFiles(t, contents)
	testutil.SkipOnError(t, os.Symlink(".env", "p/settings"))
	testutil.SkipOnError(t, os.Symlink("a.log", "p/latest"))

	files, notes, err := importPaths(t, "p")

	require.NoError(t, err)
	require.Equal(t, []string{
		"inputs/p/.env.example", "inputs/p/.gitignore", "inputs/p/local.txt", "inputs/p/main.py", "inputs/p/sub/.gitignore", "inputs/p/sub/keep.log",
	}, slices.Sorted(maps.Keys(files)))
	require.Equal(t, []string{"inputs/p/.env", "inputs/p/.ssh/id_rsa", "inputs/p/settings"}, attach.ListExcluded(notes, attach.CredentialFile))
	require.Equal(t, []string{"inputs/p/a.log", "inputs/p/build", "inputs/p/latest", "inputs/p/sub/local.txt"}, attach.ListExcluded(notes, attach.Ignored))
}

func TestNamedFileIsNeverExcluded(t *testing.T) {
	writeFiles(t, map[string]string{"p/.gitignore": ".env\n", "p/.env": "value"})
	files, notes, err := importPaths(t, "p", "p/.env")
	require.NoError(t, err)
	require.Equal(t, "value", files["inputs/p/.env"])
	require.Equal(t, []attach.Note{{Path: "inputs/p/.env", IsNamed: true}, {Path: "inputs/p/.gitignore"}, {Path: "inputs/.env", IsNamed: true}}, notes)
}

func TestEnclosingRepositoryIgnoreRules(t *testing.T) {
	writeFiles(t, map[string]string{
		".git/info/exclude": "*.bak\n", ".gitignore": "*.log\n/data/\n", "src/.gitignore": "/app/local.txt\n",
		"src/app/a.log": "1", "src/app/a.bak": "1", "src/app/local.txt": "1", "src/app/main.py": "1", "data/b.log": "1", "logs/c.log": "1",
	})
	files, _, err := importPaths(t, "src/app", "data")
	require.NoError(t, err)
	require.Equal(t, []string{"inputs/app/main.py", "inputs/data/b.log"}, slices.Sorted(maps.Keys(files)))

	_, _, err = importPaths(t, "logs")
	require.True(t, i18n.AttachAllExcluded.Is(err), err)
}
