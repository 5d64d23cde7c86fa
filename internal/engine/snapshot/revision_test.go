package snapshot

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach/attachtest"
	"sansheng/internal/workspace/credentials"
)

func TestLoadRevisionDiff(t *testing.T) {
	const password = "Zq8vK2mXw9Lp4Rt7"
	ctx := t.Context()
	db, err := store.OpenSQLiteRelaxedSync(ctx, filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	storeJSON := func(value any) edict.Hash {
		hash, err := db.PutJSON(ctx, value)
		require.NoError(t, err)
		return hash
	}
	storeTree := func(contents map[string][]byte) workspace.Tree {
		tree := workspace.Tree{}
		for path, content := range contents {
			require.NoError(t, db.PutBlobs(ctx, content))
			tree[path] = workspace.File{Hash: edict.HashOf(content), Size: int64(len(content))}
		}
		return tree
	}
	longPrefix := strings.Repeat("本季度销售平稳。", 50)
	before := storeTree(map[string][]byte{
		"report.docx": attachtest.BuildDOCX("Unchanged title", longPrefix+"Rate 4%."), "rows.txt": []byte("first\n"),
		".sansheng-build/report.md": []byte("Rate 4%.\n"),
	})
	after := storeTree(map[string][]byte{
		"report.docx": attachtest.BuildDOCX("Unchanged title", longPrefix+"Rate 5%."),
		"rows.txt":    []byte("first\n" + password + "\n" + strings.Repeat("row\n", 19)), "new.txt": []byte("new"),

		".sansheng-build/report.md": []byte("Rate 5%.\n"),
	})
	require.NoError(t, db.PutBlobs(ctx, []byte("Update the rate")))
	record := edict.New("e2", "Update the rate", time.Now())
	record.State, record.Request.Base = edict.Done, storeJSON(before)
	record.Request.Credentials = storeJSON(credentials.Inventory{Secrets: []credentials.Secret{{Value: password}}})
	record.RetainedChanges = []edict.Hash{storeJSON(workspace.CompareTrees(before, after))}
	reader := NewReader(db)
	require.Empty(t, reader.Open(ctx, record).LoadRevisionDiff(), "the edict is not a follow-up")

	record.Request.After = "e1"
	snap := reader.Open(ctx, record)
	diff := snap.LoadRevisionDiff()

	require.NoError(t, snap.Err())
	require.Regexp(t, `^=== report.docx .*\n-….*Rate 4%.\n\+….*Rate 5%.\n=== rows.txt`, diff)
	require.True(t, strings.HasSuffix(diff, "+row\n… (+8)"), diff)
	for _, omitted := range []string{"Unchanged title", "new.txt", edict.BuildDirectory, password} {
		require.NotContains(t, diff, omitted)
	}
}
