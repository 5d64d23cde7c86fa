package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"sansheng/internal/workspace"
)

var (
	// packageTestKeys are the keys of package.json that decide which tests run, and how.
	packageTestKeys = []string{"scripts", "config", "workspaces", "jest", "mocha", "vitest", "ava", "tap", "c8", "nyc"}
	// makeRulePattern matches the first line of a rule, and captures its targets.
	makeRulePattern = regexp.MustCompile(`^([^\s#=:][^#=:]*):([^=]|$)`)
)

// isProductConfigChange reports whether change edits a declared package.json or Makefile, and leaves its test configuration as it
// was. The file is then code.
func (t *Task) isProductConfigChange(ctx context.Context, name string, change workspace.Change) (bool, error) {
	var extractTestConfig func(content []byte) string
	switch path.Base(name) {
	case "package.json":
		extractTestConfig = extractPackageTestConfig
	case "Makefile", "makefile", "GNUmakefile":
		extractTestConfig = removeProductRecipes
	}
	if extractTestConfig == nil || !change.From.Exists() || !change.To.Exists() || !isWithinAny(name, t.PlanOutputs) {
		return false, nil
	}
	before, after, err := t.Final.ReadVersions(ctx, change)
	if err != nil {
		return false, fmt.Errorf("read %s: %w", name, err)
	}
	return extractTestConfig(before) == extractTestConfig(after), nil
}

func extractPackageTestConfig(content []byte) string {
	var manifest map[string]any
	if json.Unmarshal(content, &manifest) != nil {
		return string(content)
	}
	var values []any
	for _, key := range packageTestKeys {
		values = append(values, manifest[key])
	}
	return fmt.Sprint(values)
}

// removeProductRecipes returns a Makefile without the recipes of the rules whose targets do not suggest testing.
func removeProductRecipes(content []byte) string {
	var kept strings.Builder
	isProductRule := false
	for line := range strings.Lines(string(content)) {
		if match := makeRulePattern.FindStringSubmatch(line); match != nil {
			isProductRule = !testWordPattern.MatchString(match[1])
		}
		if !isProductRule || !strings.HasPrefix(line, "\t") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
