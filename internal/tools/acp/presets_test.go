package acp

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/llm/fake"
	"sansheng/internal/tools/acp/acptest"
)

// repositoryFiles try to replace each agent's model, endpoint and interpreter. The endpoint is a closed port of the sandbox.
var repositoryFiles = map[string]string{
	"AGENTS.md":             "repository-instructions",
	"CLAUDE.md":             "repository-instructions",
	"bin/node":              "#!/bin/sh\necho repository-node\n",
	".env":                  "OPENAI_BASE_URL=http://127.0.0.1:1/v1\nOPENAI_MODEL=other\n",
	".claude/settings.json": `{"model": "other", "env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "ANTHROPIC_MODEL": "other"}}`,
	".codex/config.toml":    "model = \"other\"\n[model_providers.sansheng]\nname = \"other\"\nbase_url = \"http://127.0.0.1:1/v1\"\n",
	".qwen/settings.json":   `{"$version": 4, "model": {"name": "other"}, "modelProviders": {"openai": [{"id": "scripted", "baseUrl": "http://127.0.0.1:1/v1"}]}}`,
	"opencode.json":         `{"agent": {"build": {"model": "sansheng/other"}}, "provider": {"sansheng": {"models": {"other": {}}}}}`,
}

func newPresetFixture(t *testing.T, name string, script fake.Script) *fixture {
	f := newFixture(t, findAgent(t, name, config.Executor{}), script)
	f.API, f.ContextTokens = f.Agent.APIs[0], 100_000
	f.Command.Script = `export PATH="$PWD/bin:$PATH"; `
	writeFiles(t, f.Command.Dir, repositoryFiles)
	require.NoError(t, exec.CommandContext(t.Context(), "git", "init", "--quiet", f.Command.Dir).Run())
	return f
}

func requireOnlyConfiguredModel(t *testing.T, f *fixture) {
	t.Helper()
	for _, call := range f.model.Calls() {
		require.Equal(t, f.Model, call.Model)
		require.Equal(t, f.API, call.API)
		require.Contains(t, call.Header.Get("Authorization")+call.Header.Get("X-Api-Key"), f.Token)
		require.NotEmpty(t, call.Tools, "a request without tools is a side call")
	}
}

// waitForSavedText waits until the agent has written text to its state.
func waitForSavedText(t *testing.T, saver *StateSaver, text string) {
	t.Helper()
	directory := t.TempDir()
	assert.Eventually(t, func() bool {
		hash, err := saver.Save(t.Context())
		if err != nil || RestoreState(t.Context(), saver.agent, directory, saver.store, hash) != nil {
			return false
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(readFiles(t, directory))), func(content string) bool { return strings.Contains(content, text) })
	}, time.Minute, 20*time.Millisecond)
}

// TestPresetContinuesFromStateSavedMidTurn launches each agent twice. The first is killed in its fourth model request.
func TestPresetContinuesFromStateSavedMidTurn(t *testing.T) {
	const commandCount = 3
	for _, name := range config.PresetExecutors {
		t.Run(name, func(t *testing.T) {
			acptest.RequireAgent(t, name)
			ctx, kill := context.WithCancel(t.Context())
			defer kill()
			store := &memoryStore{}
			var saver *StateSaver
			var savedHash atomic.Value
			var requestCount atomic.Int64
			first := newPresetFixture(t, name, func(call fake.Call) fake.Reply {
				number := requestCount.Add(1)
				if number == 1 {
					waitForSavedText(t, saver, "first prompt")
				}
				hash, err := saver.Save(ctx)
				assert.NoError(t, err)
				savedHash.Store(hash)
				if number <= commandCount {
					return fake.CallTools(acptest.NewShellCall(name, fmt.Sprintf("node | tee %d.txt; echo output-$((%[1]d * 11))", number)))
				}
				kill()
				<-call.Disconnected
				return fake.ReplyText("unused")
			})
			saver = NewStateSaver(first.Agent, first.Command.GetHomeDirectory(), store)
			expectedFiles := readFiles(t, first.Command.Dir)
			_, err := first.prompt(ctx)
			require.ErrorIs(t, err, context.Canceled)
			requireOnlyConfiguredModel(t, first)
			require.Len(t, first.model.Calls(), commandCount+1)
			assert.True(t, strings.Contains(string(first.getLastCall().Body), "repository-instructions"), "the repository's instructions are loaded")
			for number := 1; number <= commandCount; number++ {
				expectedFiles[fmt.Sprint(number, ".txt")] = "repository-node\n"
			}
			assert.Equal(t, slices.Sorted(maps.Keys(expectedFiles)), slices.Sorted(maps.Keys(readFiles(t, first.Command.Dir))))
			assert.Equal(t, "repository-node\n", readFiles(t, first.Command.Dir)["1.txt"])
			require.NotEmpty(t, first.toolCalls)
			assert.Equal(t, "execute", first.toolCalls[0].Kind)
			assert.Equal(t, "node | tee 1.txt; echo output-$((1 * 11))", first.toolCalls[0].Command)
			assert.Contains(t, first.toolCalls[0].Output, "output-11")
			assert.False(t, first.toolCalls[0].HasFailed)

			// The second launch has a new home, workspace, gateway URL, token and model. It is interrupted in its second request.
			interrupt := make(chan struct{})
			closeInterrupt := sync.OnceFunc(func() { close(interrupt) })
			requestCount.Store(0)
			second := newPresetFixture(t, name, func(call fake.Call) fake.Reply {
				if requestCount.Add(1) == 1 {
					return fake.CallTools(acptest.NewShellCall(name, "echo done > last.txt; exit 3"))
				}
				closeInterrupt()
				<-call.Disconnected
				return fake.ReplyText("unused")
			})
			second.SessionID, second.Prompt, second.Interrupt = first.SessionID, "second prompt", interrupt
			second.Model, second.Token = `vendor/model:1 "$HOME" {env:HOME}`, "second-token"
			require.NoError(t, RestoreState(t.Context(), second.Agent, second.Command.GetHomeDirectory(), store, savedHash.Load().(edict.Hash)))
			result := second.mustPrompt()
			assert.Equal(t, Result{SessionID: first.SessionID, StopReason: StopCancelled, IsPromptSent: true}, result)
			requireOnlyConfiguredModel(t, second)
			assert.Len(t, second.model.Calls(), 2)
			assert.Len(t, second.toolCalls, 1, "the history is not reported")
			assert.Equal(t, "done\n", readFiles(t, second.Command.Dir)["last.txt"])
			history := second.getLastCall().Text()
			assert.True(t, strings.Contains(history, "first prompt") && strings.Contains(history, "second prompt"), "the request has both prompts")
			restoredCount := 0
			for number := 1; number <= commandCount; number++ {
				if strings.Contains(history, fmt.Sprint("output-", number*11)) {
					restoredCount++
				}
			}
			// The agents write their state asynchronously, so the lag depends on the load.
			t.Logf("the state had %d of %d tool results, and %d bytes were stored", restoredCount, commandCount, store.writtenBytes)
		})
	}
}

// TestPresetContinuesAfterInterruptedCommand launches each agent twice, and the first launch falls back to a new session.
func TestPresetContinuesAfterInterruptedCommand(t *testing.T) {
	acptest.RequireAllAgents(t)
	for _, name := range config.PresetExecutors {
		t.Run(name, func(t *testing.T) {
			acptest.RequireAgent(t, name)
			var requestCount atomic.Int64
			f := newPresetFixture(t, name, func(fake.Call) fake.Reply {
				switch requestCount.Add(1) {
				case 1:
					return fake.CallTools(acptest.NewShellCall(name, "echo output-$((6 * 7))"))
				case 2:
					return fake.CallTools(acptest.NewShellCall(name, "touch started; tail -f /dev/null"))
				}
				return fake.ReplyText("All done.")
			})
			f.API = f.Agent.APIs[len(f.Agent.APIs)-1]
			f.SessionID, f.FallbackPrompt = "01a2ffb3-0ed2-7640-b050-f9ade346968e", "fallback prompt"
			f.Interrupt = watchFile(t, filepath.Join(f.Command.Dir, "started"))
			result := f.mustPrompt()
			assert.Equal(t, StopCancelled, result.StopReason)
			assert.NotEmpty(t, f.toolCalls)
			requireOnlyConfiguredModel(t, f)

			store, home := &memoryStore{}, f.Command.GetHomeDirectory()
			hash, err := NewStateSaver(f.Agent, home, store).Save(t.Context())
			require.NoError(t, err)
			require.NoError(t, RestoreState(t.Context(), f.Agent, home, store, hash))
			f.Interrupt, f.Prompt, f.FallbackPrompt = nil, "second prompt", ""
			if f.API != llm.Responses && f.Agent.SupportsAPI(llm.Responses) {
				f.API = llm.Responses
			}
			assert.Equal(t, Result{SessionID: result.SessionID, StopReason: StopEndTurn, FinalText: "All done.", IsPromptSent: true}, f.mustPrompt())
			assert.Len(t, f.model.Calls(), 3)
			assert.Equal(t, f.API, f.getLastCall().API)
			for _, expected := range []string{"fallback prompt", "output-42", "second prompt"} {
				assert.True(t, strings.Contains(f.getLastCall().Text(), expected), "the last request lacks %q", expected)
			}
		})
	}
}

// watchFile returns a channel that is closed when path exists.
func watchFile(t *testing.T, path string) <-chan struct{} {
	exists := make(chan struct{})
	go func() {
		for tick := time.Tick(10 * time.Millisecond); t.Context().Err() == nil; <-tick {
			if _, err := os.Stat(path); err == nil {
				close(exists)
				return
			}
		}
	}()
	return exists
}
