package config

import (
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"sansheng/internal/edict"
)

// ReadKey returns the key that setup stored as the value of variable, or "" if there is none that is readable.
func (h Home) ReadKey(variable string) string {
	if checkVariableName("variable", variable, false) != nil {
		return ""
	}
	stored, _ := os.ReadFile(h.DataPath(keysDirectory, variable)) // the caller reports the variable as unset
	return strings.TrimSpace(string(stored))
}

// WriteKey stores key as the value of variable, outside backups and a fleet's shared files.
func (h Home) WriteKey(variable, key string) error {
	return WriteText(h.DataPath(keysDirectory, variable), []byte(key))
}

// GrantMCPTools adds toolNames to the MCP grants of agentIDs in config.yaml, and preapprovedNames to mcp_allow.
func (s *Settings) GrantMCPTools(agentIDs []edict.AgentID, toolNames, preapprovedNames []string) error {
	return s.editFile(func(_ *File, tree yaml.MapSlice) (yaml.MapSlice, error) {
		for _, id := range agentIDs {
			tree = addToList(tree, toolNames, "agents", string(id), "mcp")
		}
		if len(preapprovedNames) > 0 {
			tree = addToList(tree, preapprovedNames, "mcp_allow")
		}
		return tree, nil
	})
}

// addToList appends to the list at the path keys those of values that it lacks.
func addToList(tree yaml.MapSlice, values []string, keys ...string) yaml.MapSlice {
	index := slices.IndexFunc(tree, func(item yaml.MapItem) bool { return item.Key == keys[0] })
	if index < 0 {
		index = len(tree)
		tree = append(tree, yaml.MapItem{Key: keys[0]})
	}
	tree = slices.Clone(tree) // a YAML alias may share the mapping with another agent
	if len(keys) > 1 {
		child, _ := tree[index].Value.(yaml.MapSlice)
		tree[index].Value = addToList(child, values, keys[1:]...)
		return tree
	}
	list, _ := tree[index].Value.([]any)
	for _, value := range values {
		if !slices.Contains(list, any(value)) {
			list = append(slices.Clip(list), value)
		}
	}
	tree[index].Value = list
	return tree
}
