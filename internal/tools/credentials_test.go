package tools

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/credentials/credentialstest"
)

// maskedFile is a workspace in which client.py has a token.
type maskedFile struct {
	t           *testing.T
	execCtx     *ExecutionContext
	token, mask string
}

func newMaskedFile(t *testing.T, inventory func(token string) credentials.Inventory) *maskedFile {
	files, err := workspace.NewLoader(noBlobs{}).Open(t.Context(), edict.Layers{}, "")
	require.NoError(t, err)
	f := &maskedFile{t: t, token: credentialstest.NewToken()}
	f.execCtx = &ExecutionContext{Files: files, Masker: credentials.NewMasker(inventory(f.token), "key")}
	require.NoError(t, files.Write("client.py", []byte("TOKEN = '"+f.token+"'\nRETRIES = 1\n")))
	text, err := f.callTool("read_file", map[string]string{"path": "client.py"})
	require.NoError(t, err)
	f.mask = regexp.MustCompile(credentials.MaskPrefix + `\w+`).FindString(text)
	require.Equal(t, "TOKEN = '"+f.mask+"'\nRETRIES = 1\n", text)
	return f
}

func (f *maskedFile) callTool(name string, arguments map[string]string) (string, error) {
	encoded, err := json.Marshal(arguments)
	require.NoError(f.t, err)
	return Call(f.t.Context(), f.execCtx, FilterByName(ListNames()...), llm.ToolCall{Name: name, Arguments: encoded})
}

func (f *maskedFile) readContent() string {
	content, err := f.execCtx.Files.Read(f.t.Context(), "client.py")
	require.NoError(f.t, err)
	return string(content)
}

// runWithMaskedFile runs test with a token that is in the inventory, and with one that only a scan finds.
func runWithMaskedFile(t *testing.T, test func(*testing.T, *maskedFile)) {
	for name, inventory := range map[string]func(string) credentials.Inventory{
		"known": func(token string) credentials.Inventory {
			return credentials.Inventory{Secrets: []credentials.Secret{{Value: token}}}
		},
		"scanned": func(string) credentials.Inventory { return credentials.Inventory{} },
	} {
		t.Run(name, func(t *testing.T) { test(t, newMaskedFile(t, inventory)) })
	}
}

func TestWritePreservesMaskedValue(t *testing.T) {
	runWithMaskedFile(t, func(t *testing.T, f *maskedFile) {
		_, err := f.callTool("edit_file", map[string]string{"path": "client.py", "old": "TOKEN = '" + f.mask + "'", "new": "KEY = '" + f.mask + "'"})
		require.NoError(t, err)
		require.Equal(t, "KEY = '"+f.token+"'\nRETRIES = 1\n", f.readContent())

		_, err = f.callTool("write_file", map[string]string{"path": "client.py", "content": "KEY = '" + f.mask + "'\n"})
		require.NoError(t, err)
		require.Equal(t, "KEY = '"+f.token+"'\n", f.readContent())
	})
}

func TestMaskIsNeverStored(t *testing.T) {
	runWithMaskedFile(t, func(t *testing.T, f *maskedFile) {
		expected := f.readContent()
		_, err := f.callTool("write_file", map[string]string{"path": "other.py", "content": f.mask})
		require.ErrorContains(t, err, "not in this file")
		_, err = f.callTool("write_file", map[string]string{"path": "client.py", "content": credentials.MaskPrefix + "..."})
		require.ErrorContains(t, err, "not in this file")
		_, err = f.callTool("run", map[string]string{"command": "echo " + f.mask + " > client.py"})
		require.ErrorContains(t, err, "cannot contain a credential mask")
		require.Equal(t, expected, f.readContent())
		require.False(t, f.execCtx.Files.Has("other.py"))
	})
}

func TestSearchMasksCredentials(t *testing.T) {
	runWithMaskedFile(t, func(t *testing.T, f *maskedFile) {
		// The line is cut in the middle of the token.
		require.NoError(t, f.execCtx.Files.Write("long.py", []byte("TOKEN"+strings.Repeat(" ", maxMatchLength-30)+f.token)))
		text, err := f.callTool("search", map[string]string{"pattern": "TOKEN"})
		require.NoError(t, err)
		require.Contains(t, text, "client.py:1: TOKEN = '"+f.mask)
		require.NotContains(t, text, f.token[:10])

		text, err = f.callTool("search", map[string]string{"pattern": f.token[:10]})
		require.NoError(t, err)
		require.Equal(t, "(no matches)", text)
	})
}

func TestExcerptsMaskCredentials(t *testing.T) {
	runWithMaskedFile(t, func(t *testing.T, f *maskedFile) {
		require.Contains(t, mustCall(t, f.execCtx, "read_file", `{"path":"client.py","offset":1,"limit":1}`), "1\tTOKEN = '"+f.mask+"'\n[")
		require.Contains(t, mustCall(t, f.execCtx, "search", `{"pattern":"RETRIES","context":1}`), "client.py-1- TOKEN = '"+f.mask+"'\n")
		require.Contains(t, mustFail(t, f.execCtx, "edit_file", `{"path":"client.py","old":"TOKEN = 'x'","new":""}`), "1\tTOKEN = '"+f.mask+"'")
		require.Equal(t, "(no matches)", mustCall(t, f.execCtx, "search", `{"files_only":true,"pattern":"`+f.token[:10]+`"}`))

		// The excerpt would begin in the middle of the token.
		require.NoError(t, f.execCtx.Files.Write("long.py", []byte(f.token+strings.Repeat(" ", maxMatchLength/3-20)+"needle"+strings.Repeat(" x", 200))))
		require.NotContains(t, mustCall(t, f.execCtx, "search", `{"pattern":"needle"}`), f.token[len(f.token)-10:])
	})
}

func TestOneLineOfPrivateKeyIsMasked(t *testing.T) {
	keyBytes := make([]byte, 2400)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(keyBytes)
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))
	execCtx := newExecutionContext(t, map[string]string{"key.txt": key})
	execCtx.Masker = credentials.NewMasker(credentials.Inventory{}, "key")
	line := strings.Split(key, "\n")[24]

	text := mustCall(t, execCtx, "read_file", `{"path":"key.txt","offset":25,"limit":1}`)
	require.Contains(t, text, credentials.MaskPrefix)
	require.NotContains(t, text, line[8:24])
	require.Equal(t, "(no matches)", mustCall(t, execCtx, "search", fmt.Sprintf(`{"pattern":%q}`, regexp.QuoteMeta(line[8:24]))))
}

func TestReadSkillRejectsCredentialFiles(t *testing.T) {
	files, err := workspace.NewLoader(noBlobs{}).Open(t.Context(), edict.Layers{}, "")
	require.NoError(t, err)
	require.NoError(t, files.Write(".env", []byte("SALT="+credentialstest.NewOpaqueValue())))
	execCtx := &ExecutionContext{OpenSkill: func(context.Context, string) (*workspace.Workspace, error) { return files, nil }}
	_, err = readSkill(t.Context(), execCtx, skillArgs{Name: "ledger", Path: ".env"})
	require.ErrorContains(t, err, "is a credential file")
}

func TestEditDoesNotMatchInsideACredential(t *testing.T) {
	f := newMaskedFile(t, func(token string) credentials.Inventory {
		return credentials.Inventory{Secrets: []credentials.Secret{{Value: token}}}
	})

	_, err := f.callTool("edit_file", map[string]string{"path": "client.py", "old": f.token[4:14], "new": "changed"})

	require.ErrorContains(t, err, "0 matches")
}
