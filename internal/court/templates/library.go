package templates

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

//go:embed builtin
var builtInFiles embed.FS

const (
	maxNameLength = 100
	// maxFileBytes fits the longest edict text encoded as UTF-16, plus front matter.
	maxFileBytes = 3 * edict.MaxTextBytes
)

// Library is the built-in templates, overridden by the user's own.
type Library struct{ dir string }

// NewLibrary returns the library of a home.
func NewLibrary(home config.Home) Library { return Library{home.Path("templates")} }

// ListNames returns the sorted names of all templates.
func (l Library) ListNames() ([]string, error) {
	userFiles, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files, _ := builtInFiles.ReadDir("builtin") // cannot fail: the directory is embedded
	var names []string
	for _, file := range append(files, userFiles...) {
		if name, found := strings.CutSuffix(file.Name(), ".md"); found && !strings.HasPrefix(name, ".") {
			names = append(names, strings.TrimSuffix(name, ".zh"))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func validateName(name string) error {
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	}) {
		return i18n.BadTemplateName.Invalid(textutil.TruncateLine(name, maxNameLength))
	}
	return nil
}

// Get returns a template in lang, or in the other language if there is no such translation.
func (l Library) Get(name string, lang i18n.Lang) (Template, error) {
	if err := validateName(name); err != nil {
		return Template{}, err
	}
	files := []string{name + ".md", name + ".zh.md"}
	if lang == i18n.Chinese {
		slices.Reverse(files)
	}
	found, err := l.loadUserTemplates(name, files)
	if err == nil && found == nil {
		found, err = loadBuiltInTemplates(name, files)
	}
	if err != nil {
		return Template{}, err
	}
	if found == nil {
		names, err := l.ListNames()
		return Template{}, cmp.Or(err, i18n.UnknownTemplate.Invalid(name, i18n.JoinList(i18n.English, names)))
	}
	template, other := found[0], found[len(found)-1]
	for i, p := range template.Params {
		if translation := other.findParam(p.Name); translation != nil && len(translation.Options) == len(p.Options) {
			template.Params[i].translatedOptions = translation.Options
		}
	}
	return template, nil
}

func (l Library) loadUserTemplates(name string, files []string) (found []Template, err error) {
	for _, file := range files {
		path := filepath.Join(l.dir, file)
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && info.Size() > maxFileBytes {
			return nil, i18n.BadSettings.Invalid(path, i18n.InputTooLong.Invalid(edict.MaxTextBytes))
		}
		source, err := config.ReadText(path)
		if err != nil {
			return nil, err
		}
		template, err := parseTemplate(name, string(source))
		if err != nil {
			return nil, i18n.BadSettings.Invalid(path, err)
		}
		template.Path = path
		found = append(found, template)
	}
	return found, nil
}

func loadBuiltInTemplates(name string, files []string) (found []Template, err error) {
	for _, file := range files {
		if source, err := builtInFiles.ReadFile("builtin/" + file); err == nil {
			template, err := parseTemplate(name, string(source))
			if err != nil {
				return nil, err
			}
			found = append(found, template)
		}
	}
	return found, nil
}

// Save creates a template from an edict's text, and fails if name exists. placeholders maps each parameter name to the
// substring of content.Text that it replaces. That substring becomes the parameter's default. Checks and globs are saved
// verbatim, because a parameter whose default is "test" must not alter "pytest".
func (l Library) Save(name, title string, content Content, placeholders map[string]string) (Template, error) {
	names, err := l.ListNames()
	if err := cmp.Or(validateName(name), err); err != nil {
		return Template{}, err
	}
	if slices.ContainsFunc(names, func(existing string) bool { return strings.EqualFold(existing, name) }) {
		return Template{}, i18n.TemplateExists.Invalid(name)
	}
	header, replacements := Template{Title: title, Checks: escapeBraces(content.Checks), ProtectedGlobs: escapeBraces(content.ProtectedGlobs)}, []string{"{{", escapedBraces}
	header.CandidateCount = content.CandidateCount
	// Longest substring first, because one may contain another.
	longestFirst := func(a, b string) int { return cmp.Or(len(placeholders[b])-len(placeholders[a]), cmp.Compare(a, b)) }
	for _, param := range slices.SortedFunc(maps.Keys(placeholders), longestFirst) {
		if err := validateName(param); err != nil {
			return Template{}, err
		}
		if placeholders[param] == "" || !strings.Contains(content.Text, placeholders[param]) {
			return Template{}, i18n.PlaceholderNotInEdict.Invalid(param, placeholders[param])
		}
		header.Params = append(header.Params, Param{Name: param, Default: placeholders[param]})
		replacements = append(replacements, placeholders[param], "{{"+param+"}}")
	}
	// Strings are always quoted, because the encoder's plain style does not round-trip values such as "? a".
	quoteString := yaml.CustomMarshaler(func(text string) ([]byte, error) { return []byte(strconv.Quote(text)), nil })
	headerYAML, err := yaml.MarshalWithOptions(header, quoteString)
	if err != nil {
		return Template{}, err
	}
	source := "---\n" + string(headerYAML) + "---\n" + strings.NewReplacer(replacements...).Replace(content.Text) + "\n"
	if len(source) > maxFileBytes {
		return Template{}, i18n.InputTooLong.Invalid(edict.MaxTextBytes)
	}
	template, err := parseTemplate(name, source)
	if err != nil {
		return Template{}, err
	}
	template.Path = filepath.Join(l.dir, name+".md")
	return template, config.WriteText(template.Path, []byte(source))
}

func escapeBraces(texts []string) (escaped []string) {
	for _, text := range texts {
		escaped = append(escaped, strings.ReplaceAll(text, "{{", escapedBraces))
	}
	return escaped
}
