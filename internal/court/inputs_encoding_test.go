package court_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/workspace/credentials"
)

func TestCredentialInUTF16FileIsMasked(t *testing.T) {
	testutil.RequireProgram(t, "git")
	const password = "granary-winter-42"
	repository := t.TempDir()
	content, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("DB_PASSWORD=" + password + "\r\n")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(repository, ".env"), []byte(content), 0o600))
	for _, args := range [][]string{{"init", "-q"}, {"add", "-f", ".env"}} {
		require.NoError(t, exec.Command("git", append([]string{"-C", repository}, args...)...).Run())
	}
	c := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "a.txt")).WithStage(edict.StageExecute, fake.ReplyInSequence(
		fake.CallTools(fake.NewToolCall("read_file", "path", ".env")), fake.CallTools(fake.WriteFile("a.txt", "text"), fake.Finish("Done.")))))

	c.Run(court.Request{Text: "Write a file", Repo: repository})

	result := c.Model.Calls(edict.StageExecute)[1].LatestText()
	require.Contains(t, result, "DB_PASSWORD="+credentials.MaskPrefix)
	require.NotContains(t, result, password)
}
