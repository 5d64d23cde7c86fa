package court

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/attach/attachtest"
)

func TestPreviousFilesAreConvertedLikeAttachments(t *testing.T) {
	ctx := t.Context()
	db, err := store.OpenSQLiteRelaxedSync(ctx, filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	defer db.Close()
	delivered := workspace.Tree{}
	for name, content := range map[string][]byte{"out/report.docx": attachtest.BuildDOCX("Revenue is 1210"), "broken.xlsx": []byte("PK"), ".env": []byte("A=b")} {
		require.NoError(t, db.PutBlobs(ctx, content))
		delivered[name] = workspace.File{Hash: edict.HashOf(content), Size: int64(len(content))}
	}

	tree, notes, err := (&inputService{store: db}).importPreviousFiles(ctx, delivered)

	require.NoError(t, err)
	require.Len(t, notes, len(delivered))
	for name, file := range delivered {
		require.Equal(t, file, tree["inputs/previous/"+name])
	}
	text, err := db.GetText(ctx, tree[attach.GetTextPath("inputs/previous/out/report.docx")].Hash)
	require.NoError(t, err)
	require.Contains(t, text, "Revenue is 1210")
}
