// Package acp runs one prompt of a coding agent inside the sandbox, over the Agent Client Protocol, and saves and restores the
// agent's session state.
//
//	agent, err := acp.FindAgent(file, "codex")
//	result, err := acp.Prompt(ctx, box, acp.Request{Agent: agent, Command: command, Model: model, Token: token, Prompt: text})
package acp

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/support/strictyaml"
	"sansheng/internal/tools/sandbox"
)

//go:embed presets.yaml
var presetsYAML []byte

// preset is an entry of presets.yaml. Its paths are relative to the agent's home, unless stated otherwise.
type preset struct {
	InstallCommand string            `yaml:"install"`
	Command        []string          `yaml:"command"`
	APIs           []llm.API         `yaml:"apis"`
	Env            map[string]string `yaml:"env"`
	Files          map[string]string `yaml:"files"`
	// Mode is set with session/set_mode. SessionMeta is the _meta of the request that opens a session.
	Mode        string `yaml:"mode"`
	SessionMeta string `yaml:"session_meta"`
	// HasCommandInTitle means that a tool call's title is its command, and that its input has the command wrapped in a shell.
	HasCommandInTitle bool `yaml:"command_in_title"`
	// StatePatterns match what a session needs in order to continue. DerivedStatePatterns match what the agent rebuilds from
	// that state, and what would therefore be stale after a restore.
	StatePatterns        []string `yaml:"state"`
	DerivedStatePatterns []string `yaml:"derived_state"`
	// WorkspaceFiles are what the agent writes for itself, relative to the workspace.
	WorkspaceFiles []string `yaml:"workspace_files"`
}

var loadPresets = sync.OnceValues(func() (presets map[string]preset, err error) {
	err = strictyaml.Decode(presetsYAML, &presets)
	return presets, err
})

// Agent is a program that speaks the Agent Client Protocol, and its settings.
type Agent struct {
	Name string
	// InstallCommand is empty if the settings supply the agent's command.
	InstallCommand string
	// APIs lists the wire formats that the agent can send. It is empty for a custom agent.
	APIs []llm.API

	command []string
	userEnv map[string]string
	// preset is the zero value for a custom agent.
	preset preset
}

// FindAgent returns the preset or the entry of file.Executors called name. An entry overrides the preset of the same name.
func FindAgent(file *config.File, name string) (Agent, error) {
	presets, err := loadPresets()
	if err != nil {
		return Agent{}, fmt.Errorf("parse presets.yaml: %w", err)
	}
	base, executor := presets[name], file.Executors[name]
	agent := Agent{Name: name, InstallCommand: base.InstallCommand, APIs: base.APIs, command: base.Command, userEnv: executor.Env, preset: base}
	if len(executor.Command) > 0 {
		agent.command, agent.InstallCommand = executor.Command, ""
	}
	if len(agent.command) == 0 {
		return Agent{}, i18n.ExecutorUnknown.Invalid(name, i18n.JoinList(i18n.English, ListAgentNames(file)))
	}
	for _, variable := range slices.Sorted(maps.Keys(executor.Env)) {
		if !syntax.ValidName(variable) {
			return Agent{}, i18n.CodingAgentBadVariable.Invalid(name, variable)
		}
	}
	return agent, nil
}

// ListAgentNames returns the sorted names of the presets and of file.Executors.
func ListAgentNames(file *config.File) []string {
	names := slices.AppendSeq(slices.Clone(config.PresetExecutors), maps.Keys(file.Executors))
	slices.Sort(names)
	return slices.Compact(names)
}

// SupportsAPI reports whether the agent can send the wire format api. A custom agent is assumed to.
func (a Agent) SupportsAPI(api llm.API) bool { return len(a.APIs) == 0 || slices.Contains(a.APIs, api) }

// CheckInstalled returns nil if the agent's program and its interpreter are visible in box. It does not start the agent.
func (a Agent) CheckInstalled(ctx context.Context, box *sandbox.Sandbox) error {
	directory, err := os.MkdirTemp("", "acp-")
	if err != nil {
		return fmt.Errorf("create a temporary workspace: %w", err)
	}
	defer os.RemoveAll(directory)
	result, err := box.Run(ctx, sandbox.Command{Script: a.buildLookupScript(), Dir: directory})
	if err != nil || result.ExitCode == 0 {
		return err
	}
	if err := a.findLookupError(result); err != nil {
		return err
	}
	return i18n.CodingAgentFailed.Err(a.Name, describeExit(result))
}

// findLookupError returns the error for a program that lookup.sh did not find, or nil if result has another cause.
func (a Agent) findLookupError(result sandbox.Result) error {
	program, isMissing := strings.CutPrefix(strings.TrimSpace(result.Output), missingProgramPrefix)
	if !isMissing {
		return nil
	}
	hostPath, err := exec.LookPath(program)
	switch isOnHost, isInstallable := err == nil, a.InstallCommand != "" && program == a.command[0]; {
	case isOnHost && isInstallable:
		return i18n.CodingAgentPresetNotVisible.Invalid(a.Name, hostPath, a.InstallCommand)
	case isOnHost:
		return i18n.CodingAgentNotVisible.Invalid(a.Name, hostPath)
	case isInstallable:
		return i18n.CodingAgentNotInstalled.Invalid(a.Name, a.InstallCommand)
	}
	return i18n.CodingAgentProgramMissing.Invalid(a.Name, program)
}
