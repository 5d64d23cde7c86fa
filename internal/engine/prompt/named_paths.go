package prompt

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

const (
	// maxScannedTextBytes is how much of each text is searched for paths.
	maxScannedTextBytes = 32 << 10
	// maxAmbiguousMatches is how many files a partial path may match. A name such as __init__.py identifies none.
	maxAmbiguousMatches = 3
)

// pathTokenPattern is limited to ASCII, because Chinese text has no spaces around a path.
var pathTokenPattern = regexp.MustCompile(`[\w./@+-]+`)

// namedPaths are the parts of a tree that a text mentions, in the order of the text.
type namedPaths struct{ files, directories []string }

// findNamedPaths returns the files that texts mention by their path or its last components, and the directories that texts
// mention by a path with a slash.
func findNamedPaths(tree workspace.Tree, texts ...string) (named namedPaths) {
	var text strings.Builder
	for _, part := range texts {
		text.WriteString(textutil.Truncate(part, maxScannedTextBytes) + "\n")
	}
	tokens := pathTokenPattern.FindAllString(text.String(), -1)
	pathsByName, isDirectory := map[string][]string{}, map[string]bool{}
	for _, filePath := range tree.Paths() {
		name := path.Base(filePath)
		pathsByName[name] = append(pathsByName[name], filePath)
		for dir := path.Dir(filePath); dir != "." && !isDirectory[dir]; dir = path.Dir(dir) {
			isDirectory[dir] = true
		}
		if pathTokenPattern.FindString(filePath) == filePath {
			continue
		}
		// No token can equal this path, so it is searched for.
		if strings.Contains(text.String(), filePath) {
			tokens = append(tokens, filePath)
		} else if pathTokenPattern.FindString(name) != name && strings.Contains(text.String(), name) {
			tokens = append(tokens, name)
		}
	}

	for _, token := range removeDuplicates(tokens) {
		name := strings.TrimRight(strings.TrimPrefix(token, "./"), "./")
		switch {
		case tree[name].Exists():
			named.files = append(named.files, name)
		case isDirectory[name] && strings.Contains(token, "/"):
			named.directories = append(named.directories, name)
		case strings.ContainsAny(name, "./"):
			matches := slices.DeleteFunc(slices.Clone(pathsByName[path.Base(name)]), func(p string) bool { return !strings.HasSuffix(p, "/"+name) })
			if len(matches) <= maxAmbiguousMatches {
				named.files = append(named.files, matches...)
			}
		}
	}
	return namedPaths{removeDuplicates(named.files), removeDuplicates(named.directories)}
}

// contains reports whether filePath is named, or is below a named directory.
func (n namedPaths) contains(filePath string) bool {
	return slices.Contains(n.files, filePath) || slices.ContainsFunc(n.directories, func(dir string) bool { return edict.IsWithin(filePath, dir) })
}

// listTaskTexts returns the parts of task that can name a path. An output gets the prefix that marks a directory as named.
func listTaskTexts(task edict.Task) (texts []string) {
	for _, output := range task.Outputs {
		texts = append(texts, "./"+output)
	}
	return slices.Concat(texts, []string{task.Task}, task.Checks)
}

// listPlanTexts returns the parts of plan that can name a path.
func listPlanTexts(plan edict.Plan) (texts []string) {
	for _, task := range plan.Steps {
		texts = append(texts, listTaskTexts(task)...)
	}
	return slices.Concat(texts, []string{plan.Background, plan.Goal}, plan.Constraints, plan.Criteria)
}

// removeDuplicates keeps the first occurrence of each item.
func removeDuplicates(items []string) (unique []string) {
	isSeen := map[string]bool{}
	for _, item := range items {
		if !isSeen[item] {
			isSeen[item] = true
			unique = append(unique, item)
		}
	}
	return unique
}
