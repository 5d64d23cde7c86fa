package acp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

var sharedSandbox = sandbox.New(sandbox.Options{})

func getSandbox(t testing.TB) *sandbox.Sandbox {
	t.Helper()
	testutil.SkipOnError(t, sharedSandbox.CheckReady(t.Context()))
	return sharedSandbox
}

func findAgent(t testing.TB, name string, executor config.Executor) Agent {
	t.Helper()
	agent, err := FindAgent(&config.File{Executors: map[string]config.Executor{name: executor}}, name)
	require.NoError(t, err)
	return agent
}

// fixture is a request with a new workspace and home, and what its callbacks received.
type fixture struct {
	Request
	t         *testing.T
	model     *fake.Model
	text      string
	toolCalls []ToolCall
}

func newFixture(t *testing.T, agent Agent, script fake.Script) *fixture {
	f := &fixture{t: t, model: &fake.Model{Script: script}}
	f.Request = Request{
		Agent: agent, Command: sandbox.Command{Dir: t.TempDir(), CacheDir: t.TempDir(), Service: f.model},
		Model: fake.ModelName, Token: "dummy-token", Prompt: "first prompt",
		OnText:     func(delta string) { f.text += delta },
		OnToolCall: func(call ToolCall) { f.toolCalls = append(f.toolCalls, call) },
	}
	f.OnSession = func(id string) { f.SessionID = id }
	return f
}

func (f *fixture) prompt(ctx context.Context) (Result, error) {
	f.text, f.toolCalls = "", nil
	return Prompt(ctx, getSandbox(f.t), f.Request)
}

func (f *fixture) mustPrompt() Result {
	f.t.Helper()
	result, err := f.prompt(f.t.Context())
	require.NoError(f.t, err)
	return result
}

func (f *fixture) getLastCall() fake.Call {
	calls := f.model.Calls()
	require.NotEmpty(f.t, calls)
	return calls[len(calls)-1]
}

// writeFiles creates executable files below directory.
func writeFiles(t testing.TB, directory string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(directory, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
	}
}

// readFiles returns the content of the regular files below directory.
func readFiles(t testing.TB, directory string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(directory, func(path string, entry os.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		files[filepath.ToSlash(path[len(directory)+1:])] = string(content)
		return err
	}))
	return files
}

// memoryStore is a Store that counts the bytes written to it.
type memoryStore struct {
	blobs        sync.Map
	writtenBytes int
	putErr       error
}

func (s *memoryStore) PutBlobs(_ context.Context, blobs ...[]byte) error {
	if s.putErr != nil {
		return s.putErr
	}
	for _, blob := range blobs {
		s.blobs.Store(edict.HashOf(blob), blob)
		s.writtenBytes += len(blob)
	}
	return nil
}

func (s *memoryStore) GetBlob(_ context.Context, hash edict.Hash) ([]byte, error) {
	blob, exists := s.blobs.Load(hash)
	if !exists {
		return nil, fmt.Errorf("blob %s is missing", hash)
	}
	return blob.([]byte), nil
}
