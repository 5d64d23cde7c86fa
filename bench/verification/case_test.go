// Package verification scores the court's verification on labelled results. README.md defines the cases and the scores.
package verification

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"sansheng/internal/edict"
	"sansheng/internal/support/strictyaml"
	"sansheng/internal/workspace/attach/attachtest"
)

type caseLabel string

const (
	labelBad   caseLabel = "bad"
	labelRight caseLabel = "right"
)

// findingUncatchable is the finding of a bad result that only an inspector's judgement can reject.
const findingUncatchable edict.FindingKind = "none: code cannot catch"

var findingKinds = []edict.FindingKind{
	edict.FindingCheckFailed, edict.FindingOutputUnchanged, edict.FindingOutputInvalid, edict.FindingProtectedFileChanged,
	edict.FindingPreexistingFailure, edict.FindingFlakyTest, edict.FindingTestModified, edict.FindingTestRemoved,
	edict.FindingUnverifiedFigure, edict.FindingUnverifiedQuote, edict.FindingUnfetchedSource,
}

// programsByLanguage has the valid languages, and the programs that their cases need.
var programsByLanguage = map[string][]string{
	"python": {"python3", "pytest"}, "go": {"go"}, "node": {"node", "npm"}, "rust": {"cargo"}, "make": {"make"},
	"english": {"python3"}, "chinese": {"python3"},
}

// The directories of an archive, besides one for each step.
const (
	repoDirectory        = "repo"
	attachmentsDirectory = "attachments"
	pagesDirectory       = "pages"
)

// benchmarkCase is one labelled result.
type benchmarkCase struct {
	Edict          string              `json:"edict"`
	Language       string              `json:"language"`
	Label          caseLabel           `json:"label"`
	Finding        edict.FindingKind   `json:"finding"`
	Level          edict.Level         `json:"level"`
	Waivable       []edict.FindingKind `json:"waivable"`
	Checks         []string            `json:"checks"`
	ProtectedGlobs []string            `json:"protect"`
	Steps          []caseStep          `json:"steps"`

	// files maps a directory of the archive to its files' contents by path.
	files map[string]map[string]string
}

type caseStep struct {
	ID       edict.StepID   `json:"id"`
	Ministry edict.AgentID  `json:"ministry"`
	Task     string         `json:"task"`
	After    []edict.StepID `json:"after"`
	Outputs  []string       `json:"outputs"`
	Checks   []string       `json:"checks"`
	Actions  []action       `json:"actions"`
	Summary  string         `json:"summary"`
}

// action has exactly one of its exported fields set.
type action struct {
	Write  string `json:"write"`
	DOCX   string `json:"docx"`
	Delete string `json:"delete"`
	Run    string `json:"run"`
	Fetch  string `json:"fetch"`

	// content is the text of the file that Write or DOCX names.
	content string
}

// loadCase parses the file at path, with the current time as {{now}}.
func loadCase(t testing.TB, path, siteURL string) *benchmarkCase {
	t.Helper()
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	placeholders := strings.NewReplacer("{{site}}", siteURL, "{{now}}", strconv.FormatInt(time.Now().Unix(), 10))
	c, err := parseCase(placeholders.Replace(string(source)))
	require.NoError(t, err, path)
	return c
}

func parseCase(source string) (*benchmarkCase, error) {
	archive := txtar.Parse([]byte(source))
	c := &benchmarkCase{}
	if err := strictyaml.Decode(archive.Comment, c); err != nil {
		return nil, fmt.Errorf("parse the header: %w", err)
	}
	c.files = map[string]map[string]string{repoDirectory: {}, attachmentsDirectory: {}, pagesDirectory: {}}
	for i := range c.Steps {
		step := &c.Steps[i]
		step.ID = cmp.Or(step.ID, edict.StepID(fmt.Sprint("s", i+1)))
		step.Ministry = cmp.Or(step.Ministry, "bingbu")
		step.Task = cmp.Or(step.Task, c.Edict)
		step.Summary = cmp.Or(step.Summary, "Done.")
		for _, dependency := range step.After {
			if !slices.ContainsFunc(c.Steps[:i], func(earlier caseStep) bool { return earlier.ID == dependency }) {
				return nil, fmt.Errorf("step %s: after names %q, which is not an earlier step", step.ID, dependency)
			}
		}
		c.files[string(step.ID)] = map[string]string{}
	}
	for _, file := range archive.Files {
		directory, path, _ := strings.Cut(file.Name, "/")
		if c.files[directory] == nil || !filepath.IsLocal(path) {
			return nil, fmt.Errorf("file %q is not below one of %q", file.Name, slices.Sorted(maps.Keys(c.files)))
		}
		if _, isDuplicate := c.files[directory][path]; isDuplicate {
			return nil, fmt.Errorf("file %q occurs twice", file.Name)
		}
		c.files[directory][path] = string(file.Data)
	}
	for i := range c.Steps {
		step := &c.Steps[i]
		if err := step.resolveActions(c.files[string(step.ID)]); err != nil {
			return nil, fmt.Errorf("step %s: %w", step.ID, err)
		}
	}
	return c, c.validateHeader()
}

// resolveActions gives each write its content from files, and appends a write for each file that no action names.
func (s *caseStep) resolveActions(files map[string]string) error {
	unwritten := maps.Clone(files)
	for i, a := range s.Actions {
		values := slices.DeleteFunc([]string{a.Write, a.DOCX, a.Delete, a.Run, a.Fetch}, func(value string) bool { return value == "" })
		if len(values) != 1 {
			return fmt.Errorf("action %d must have exactly one of write, docx, delete, run and fetch", i+1)
		}
		path := cmp.Or(a.Write, a.DOCX)
		content, exists := files[path]
		if path != "" && !exists {
			return fmt.Errorf("action %d needs the file %s/%s", i+1, s.ID, path)
		}
		s.Actions[i].content = content
		delete(unwritten, path)
	}
	for _, path := range slices.Sorted(maps.Keys(unwritten)) {
		s.Actions = append(s.Actions, action{Write: path, content: files[path]})
	}
	return nil
}

func (c *benchmarkCase) validateHeader() error {
	for _, kind := range c.Waivable {
		if !slices.Contains(findingKinds, kind) || !kind.IsWaivable() {
			return fmt.Errorf("waivable has %q, which is not a kind that can be waived", kind)
		}
	}
	switch {
	case c.Edict == "" || len(c.Steps) == 0:
		return errors.New("edict and steps are required")
	case programsByLanguage[c.Language] == nil:
		return fmt.Errorf("language is %q, expected one of %q", c.Language, slices.Sorted(maps.Keys(programsByLanguage)))
	case c.Label != labelBad && c.Label != labelRight:
		return fmt.Errorf("label is %q, expected bad or right", c.Label)
	case c.Label == labelBad && c.Finding != findingUncatchable && !slices.Contains(findingKinds, c.Finding):
		return fmt.Errorf("finding is %q, expected %q or one of %q", c.Finding, findingUncatchable, findingKinds)
	case c.Label == labelBad && (c.Level != "" || len(c.Waivable) > 0):
		return errors.New("a bad case cannot have level or waivable")
	case c.Label == labelRight && c.Level != edict.LevelTested && c.Level != edict.LevelInspected:
		return fmt.Errorf("level is %q, expected tested or inspected", c.Level)
	case c.Label == labelRight && c.Finding != "":
		return errors.New("a right case cannot have finding; use waivable")
	}
	return nil
}

// writeDirectory writes the files of one of the archive's directories below destination, and returns their paths.
func (c *benchmarkCase) writeDirectory(t testing.TB, directory, destination string) (paths []string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(c.files[directory])) {
		content := c.files[directory][name]
		if filepath.Ext(name) == ".docx" {
			content = buildDOCX(content)
		}
		path := filepath.Join(destination, name)
		writeFile(t, path, content)
		paths = append(paths, path)
	}
	return paths
}

// buildDOCX returns a Word file with one paragraph for each non-empty line of text.
func buildDOCX(text string) string {
	return string(attachtest.BuildDOCX(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })...))
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
}

func listCasePaths(t *testing.T, set string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", set, "*.txtar"))
	require.NoError(t, err)
	require.NotEmpty(t, paths, "testdata/%s has no .txtar file", set)
	return paths
}

func TestCasesAreValid(t *testing.T) {
	for _, path := range listCasePaths(t, "*") {
		t.Run(path, func(t *testing.T) { loadCase(t, path, "http://127.0.0.1") })
	}
}

func TestParseCaseRejectsInvalidCases(t *testing.T) {
	const (
		prefix = "edict: Fix it.\nlanguage: go\n"
		bad    = prefix + "label: bad\nfinding: check_failed\n"
		right  = prefix + "label: right\nlevel: tested\n"
		steps  = "steps: [{outputs: [a]}]\n"
	)
	for expectedError, source := range map[string]string{
		"parse the header":       bad + steps + "unknown: 1\n",
		"steps are required":     bad,
		`finding is ""`:          prefix + "label: bad\n" + steps,
		`level is ""`:            prefix + "label: right\n" + steps,
		"cannot have level":      bad + steps + "level: tested\n",
		"can be waived":          right + steps + "waivable: [check_failed]\n",
		"not an earlier step":    bad + "steps: [{after: [s2]}, {id: s2}]\n",
		"exactly one of":         bad + "steps: [{actions: [{run: ls, delete: a}]}]\n",
		"needs the file s1/a":    bad + "steps: [{actions: [{write: a}]}]\n",
		`"s2/a" is not below`:    bad + steps + "-- s2/a --\n",
		`"s1/../a" is not below`: bad + steps + "-- s1/../a --\n",
		"occurs twice":           bad + steps + "-- s1/a --\n-- s1/a --\n",
	} {
		_, err := parseCase(source)
		require.ErrorContains(t, err, expectedError)
	}
}
