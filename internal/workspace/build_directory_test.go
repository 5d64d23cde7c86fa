package workspace

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestListPageImagesOmitsPagesOfOtherVersions(t *testing.T) {
	rendered := File{Hash: edict.HashOf([]byte("rendered"))}
	tree := Tree{"out/report.docx": rendered}
	var expected []string
	for _, pageNumber := range []int{1, 99, 100} {
		image := fmt.Sprintf(".sansheng-build/pages/out/report.docx/page-%02d-%.8s.png", pageNumber, rendered.Hash)
		tree[image] = File{Hash: edict.HashOf([]byte(image))}
		expected = append(expected, image)
	}
	require.Equal(t, expected, tree.ListPageImages("out/report.docx"))

	tree["out/report.docx"] = File{Hash: edict.HashOf([]byte("edited by a script"))}
	require.Empty(t, tree.ListPageImages("out/report.docx"))

	delete(tree, "out/report.docx")
	require.Empty(t, tree.ListPageImages("out/report.docx"))
}
