package i18n

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCodesAreComparedByID(t *testing.T) {
	first := Code{"first", Rejected, Phrase{"%s", "%s"}}
	second := Code{"second", Rejected, first.Phrase}
	err := fmt.Errorf("load: %w", first.Err("x"))

	require.True(t, first.Is(err))
	require.False(t, second.Is(err))
	require.False(t, first.Is(errors.New("x")))
	require.False(t, first.Is(nil))
}

func TestErrorWrapsItsCause(t *testing.T) {
	inner := Code{"inner", NotFound, Phrase{"no file: %s", "无文件：%s"}}
	outer := Code{"outer", Rejected, Phrase{"cannot attach: %s", "无法附加：%s"}}
	err := outer.Invalid(inner.Err(fs.ErrNotExist))

	require.ErrorIs(t, err, fs.ErrNotExist)
	require.Equal(t, outer, GetCode(err))
	require.True(t, IsInvalid(err))
	require.EqualError(t, err, "cannot attach: no file: file does not exist")
	require.Equal(t, "无法附加：无文件：file does not exist", LocalizeError(err, Chinese))
}

func TestCodeIDsAreUnique(t *testing.T) {
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	pathByID := map[string]string{}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`= Code\{"(\w+)"`).FindAllSubmatch(source, -1) {
			id := string(match[1])
			require.NotContains(t, pathByID, id, path)
			pathByID[id] = path
		}
	}
	require.Greater(t, len(pathByID), 200)
}
