package acp

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

func TestFindAgent(t *testing.T) {
	presets, err := loadPresets()
	require.NoError(t, err)
	require.Equal(t, config.PresetExecutors, slices.Sorted(maps.Keys(presets)))

	overridden := findAgent(t, "codex", config.Executor{Command: []string{"my-codex"}})
	require.Equal(t, []string{"my-codex"}, overridden.command)
	require.Equal(t, presets["codex"], overridden.preset)

	_, err = FindAgent(&config.File{}, "absent")
	require.True(t, i18n.ExecutorUnknown.Is(err))
	_, err = FindAgent(&config.File{Executors: map[string]config.Executor{"codex": {Env: map[string]string{"A; id": ""}}}}, "codex")
	require.True(t, i18n.CodingAgentBadVariable.Is(err))
}

func TestCheckInstalled(t *testing.T) {
	visible, hidden := filepath.Join(t.TempDir(), "bin"), t.TempDir()
	writeFiles(t, visible, map[string]string{"opencode": "#!/bin/sh\nexit 1\n", "qwen": "#!/usr/bin/env absent-interpreter\n"})
	writeFiles(t, hidden, map[string]string{"codex-acp": "#!/bin/sh\n", "custom-agent": "#!/bin/sh\n"})
	t.Setenv("PATH", visible+string(filepath.ListSeparator)+hidden)
	// The sandbox adds the system's directories to PATH, where a real agent may be installed.
	box := sandbox.New(sandbox.Options{HiddenPaths: []string{hidden, "/usr/local"}, Env: os.Getenv})
	testutil.SkipOnError(t, box.CheckReady(t.Context()))
	checkInstalled := func(name string, command ...string) error {
		return findAgent(t, name, config.Executor{Command: command}).CheckInstalled(t.Context(), box)
	}
	require.NoError(t, checkInstalled("opencode"))
	require.ErrorContains(t, checkInstalled("claude"), "not installed; install it with: npm install --global @agentclientprotocol/claude-agent-acp")
	require.Regexp(t, "codex-acp, which is not visible.*npm install", checkInstalled("codex").Error())
	require.ErrorContains(t, checkInstalled("qwen"), "needs the program absent-interpreter")
	require.True(t, i18n.CodingAgentNotVisible.Is(checkInstalled("custom", "custom-agent")))
	require.True(t, i18n.CodingAgentProgramMissing.Is(checkInstalled("custom", "$(absent)")))
}

func TestPresetTemplatesAreWellFormed(t *testing.T) {
	presets, err := loadPresets()
	require.NoError(t, err)
	for name, preset := range presets {
		for _, api := range preset.APIs {
			for _, values := range []launchValues{{API: api}, {API: api, Model: "a\"\\\n", WorkDirectory: `/"`, ContextTokens: 1, AllowNetwork: true, HasImages: true}} {
				sources := map[string]string{"session_meta": preset.SessionMeta}
				maps.Copy(sources, preset.Env)
				maps.Copy(sources, preset.Files)
				rendered, err := renderTemplates(sources, values)
				require.NoError(t, err)
				for key, text := range rendered {
					if strings.HasSuffix(key, ".toml") {
						require.NoError(t, toml.Unmarshal([]byte(text), new(any)), "%s %s", name, key)
					} else if strings.HasPrefix(text, "{") {
						require.True(t, json.Valid([]byte(text)), "%s %s: %s", name, key, text)
					}
				}
			}
		}
	}
}

func FuzzQuoteConfigString(f *testing.F) {
	f.Add("a\"\\\n\x7f{env:HOME} 模型 😀")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		var fromJSON, fromTOML map[string]string
		literal := quoteConfigString(text)
		require.NotContains(t, literal, "{")
		require.NoError(t, json.Unmarshal([]byte(`{"key":`+literal+`}`), &fromJSON))
		require.NoError(t, toml.Unmarshal([]byte("key = "+literal), &fromTOML))
		require.Equal(t, []string{text, text}, []string{fromJSON["key"], fromTOML["key"]})
	})
}
