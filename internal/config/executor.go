package config

import (
	"cmp"
	"maps"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// BuiltinExecutor is the name of the court's own tool loop.
const BuiltinExecutor = "builtin"

// PresetExecutors are the coding agents that need no entry in [File.Executors].
var PresetExecutors = []string{"claude", "codex", "opencode", "qwen"}

// Executor is a program that speaks the Agent Client Protocol. With the name of a preset, it overrides that preset's command and
// adds to its environment.
type Executor struct {
	Command []string          `yaml:"command"`
	Env     map[string]string `yaml:"env"`
}

// ExecutorNames is one name, or a list of names that candidates use in turn.
type ExecutorNames []string

// UnmarshalYAML accepts a string or a list.
func (n *ExecutorNames) UnmarshalYAML(unmarshal func(any) error) error {
	var name string
	if unmarshal(&name) == nil {
		*n = ExecutorNames{name}
		return nil
	}
	return unmarshal((*[]string)(n))
}

// GetExecutorName returns the executor of turn's agent and candidate.
func (f *File) GetExecutorName(turn edict.Turn) string {
	names := f.Agents[turn.Agent].Executors
	if len(names) == 0 {
		return BuiltinExecutor
	}
	return names[turn.GetRotation(len(names))]
}

// GetTurnModelConfigs is [File.GetModelConfigs], beginning with the model of turn's candidate.
func (f *File) GetTurnModelConfigs(turn edict.Turn) []ModelConfig {
	configs := f.GetModelConfigs(turn.Agent)
	first := turn.GetRotation(len(configs))
	return slices.Concat(configs[first:], configs[:first])
}

func (f *File) checkExecutors() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(f.Executors)) {
		if name == BuiltinExecutor || len(f.Executors[name].Command) == 0 && !slices.Contains(PresetExecutors, name) {
			errs = append(errs, f.LocateError(i18n.ExecutorInvalid.Invalid(name), "executors", name))
		}
	}
	known := slices.Concat([]string{BuiltinExecutor}, PresetExecutors, slices.Sorted(maps.Keys(f.Executors)))
	for _, id := range slices.Sorted(maps.Keys(f.Agents)) {
		for _, name := range f.Agents[id].Executors {
			if !slices.Contains(known, name) {
				errs = append(errs, f.LocateError(i18n.ExecutorUnknown.Invalid(name, i18n.JoinList(i18n.English, known)), "agents", string(id), "executor"))
			}
		}
	}
	return cmp.Or(errs...)
}
