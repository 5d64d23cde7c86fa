package attach_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/workspace/attach"
)

func TestStagingDirectorySanitizesNames(t *testing.T) {
	var staging attach.StagingDirectory
	tests := []struct{ name, expected string }{
		{"账目.csv", "账目.csv"}, {"账目.csv", "账目.csv"}, {"../../a.txt", "a.txt"}, {`C:\b.txt`, "b.txt"}, {"..", "file"}, {"", "file"}, {"/", "file"},
		{strings.Repeat("长", 300) + ".pdf", strings.Repeat("长", 59) + "….pdf"},
	}
	for i, test := range tests {
		require.NoError(t, staging.Add(test.name, []byte("x")))
		require.Equal(t, test.expected, filepath.Base(staging.Paths[i]))
		require.FileExists(t, staging.Paths[i])
	}
	staging.Remove()
	for _, path := range staging.Paths {
		require.NoFileExists(t, path)
	}
}
