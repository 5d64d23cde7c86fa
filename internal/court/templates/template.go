// Package templates is the template library (旨库): edicts with typed placeholders, stored as Markdown files.
//
//	template, err := templates.NewLibrary(home).Get("blog", i18n.English)
//	rendered, err := template.Render(map[string]string{"topic": "Durable workflows"})
//
// A file is an edict's text with {{placeholders}}, after front matter that declares them. NAME.zh.md is the Chinese
// translation of NAME.md.
package templates

import (
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Type is a parameter's value type.
type Type string

// The types of parameter. A file is attached to the edict, and a repo is the repository that it works on.
const (
	Text     Type = "text"
	LongText Type = "long_text"
	Number   Type = "number"
	Boolean  Type = "boolean"
	Choice   Type = "choice"
	File     Type = "file"
	Repo     Type = "repo"
)

var paramTypes = []Type{Text, LongText, Number, Boolean, Choice, File, Repo}

// Template is one template in one language.
type Template struct {
	Name        string    `json:"name"        yaml:"-"`
	Title       string    `json:"title"       yaml:"title"`
	Description string    `json:"description" yaml:"description,omitempty"`
	Params      []Param   `json:"params"      yaml:"params,omitempty"`
	Text        string    `json:"text"        yaml:"-"`
	Lang        i18n.Lang `json:"lang"        yaml:"-"`
	// Checks and ProtectedGlobs are added to those of the request. They may have placeholders.
	Checks         []string `json:"checks,omitempty"  yaml:"checks,omitempty"`
	ProtectedGlobs []string `json:"protect,omitempty" yaml:"protect,omitempty"`
	// CandidateCount applies unless the request has its own.
	CandidateCount *int `json:"candidates,omitempty" yaml:"candidates,omitempty"`
	// Path is empty for a built-in template.
	Path string `json:"path,omitempty" yaml:"-"`
}

// Param declares one placeholder. It is required unless it has a default or is optional.
type Param struct {
	Name    string   `json:"name"              yaml:"name"`
	Label   string   `json:"label"             yaml:"label,omitempty"`
	Type    Type     `json:"type"              yaml:"type,omitempty"`
	Default string   `json:"default,omitempty" yaml:"default,omitempty"`
	Options []string `json:"options,omitempty" yaml:"options,omitempty"`
	// Optional allows the parameter to be omitted. A line whose parameters are all omitted is left out.
	Optional bool `json:"optional,omitempty" yaml:"optional,omitempty"`

	// translatedOptions is Options in the other language.
	translatedOptions []string
}

// Required reports whether the user must give the parameter.
func (p Param) Required() bool { return p.Default == "" && !p.Optional }

// escapedBraces is the escape sequence for a literal "{{".
const escapedBraces = "{{{{"

var (
	placeholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{\{\{|\{\{ *([\pL\pN_-]+) *\}\}`) })
	frontMatterPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\A--- *\n(?:.*?\n)??--- *(?:\n|\z)`) })
)

// findPlaceholders returns the names of the placeholders in text.
func findPlaceholders(text string) (names []string) {
	for _, match := range placeholderPattern().FindAllStringSubmatch(text, -1) {
		if match[1] != "" && !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

// parseTemplate parses a template. If it declares no params, each placeholder is a required text parameter.
func parseTemplate(name, source string) (t Template, err error) {
	source = strings.ReplaceAll(source, "\r\n", "\n")
	header := frontMatterPattern().FindString(source)
	// The opening "---" line is retained, so that an error's line number matches the file.
	if err := yaml.UnmarshalWithOptions([]byte(strings.TrimSuffix(strings.TrimSpace(header), "---")), &t, yaml.Strict()); err != nil {
		return t, i18n.TemplateYAML.Invalid(yaml.FormatError(err, false, false))
	}
	t.Name = name
	t.Title = cmp.Or(t.Title, name)
	t.Text = strings.TrimSpace(source[len(header):])
	t.Lang = i18n.DetectLanguage(placeholderPattern().ReplaceAllString(t.Text, ""))
	if t.Text == "" {
		return t, i18n.EmptyEdict.Invalid()
	}
	if err := edict.ValidateCandidateCount(t.CandidateCount); err != nil {
		return t, err
	}
	for _, check := range t.Checks {
		if _, err := renderCheck(check, nil); err != nil {
			return t, err
		}
	}
	placeholders := findPlaceholders(strings.Join(slices.Concat([]string{t.Text}, t.Checks, t.ProtectedGlobs), "\n"))
	if t.Params == nil {
		t.Params = make([]Param, len(placeholders))
		for i, name := range placeholders {
			t.Params[i].Name = name
		}
	}
	for i := range t.Params {
		p := &t.Params[i]
		if t.findParam(p.Name) != p {
			return t, i18n.ParameterDuplicate.Invalid(p.Name)
		}
		if err := p.normalize(slices.Contains(placeholders, p.Name)); err != nil {
			return t, err
		}
	}
	for _, name := range placeholders {
		if t.findParam(name) == nil {
			return t, i18n.PlaceholderUndeclared.Invalid(name)
		}
	}
	return t, nil
}

// normalize fills in a parameter's defaults, and rejects an invalid declaration.
func (p *Param) normalize(isUsed bool) (err error) {
	if p.Options != nil {
		p.Type = cmp.Or(p.Type, Choice)
	}
	p.Label = cmp.Or(p.Label, p.Name)
	p.Type = cmp.Or(p.Type, Text)
	switch {
	case !slices.Contains(paramTypes, p.Type):
		return i18n.ParameterType.Invalid(p.Name, p.Type, i18n.JoinList(i18n.English, paramTypes))
	case (p.Type == Choice) != (len(p.Options) > 0):
		return i18n.ParameterOptions.Invalid(p.Name)
	case !isUsed && p.Type != File && p.Type != Repo:
		return i18n.ParameterUnused.Invalid(p.Name)
	case p.Default != "":
		_, err = p.ParseValue(p.Default, i18n.English)
	}
	return err
}

func (t *Template) findParam(name string) *Param {
	if i := slices.IndexFunc(t.Params, func(p Param) bool { return p.Name == name }); i >= 0 {
		return &t.Params[i]
	}
	return nil
}

// Content is the part of an edict that a template stores.
type Content struct {
	Text           string
	Checks         []string
	ProtectedGlobs []string
	CandidateCount *int
}

// Rendered is the edict that a template and its values produce.
type Rendered struct {
	Content
	Files []string
	Repo  string
	// Values are the given values, with paths made absolute so that they are valid from any directory.
	Values map[string]string
}

// Render substitutes values for the placeholders. A value is never parsed as a template itself.
func (t *Template) Render(values map[string]string) (Rendered, error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if t.findParam(name) == nil {
			return Rendered{}, i18n.ParameterUnknown.Invalid(t.Name, name, t.formatParamNames(func(Param) bool { return true }))
		}
	}
	if missing := t.formatParamNames(func(p Param) bool { return p.Required() && strings.TrimSpace(values[p.Name]) == "" }); missing != "" {
		return Rendered{}, i18n.ParameterMissing.Invalid(t.Name, missing)
	}
	rendered, substitutions := Rendered{Values: map[string]string{}}, map[string]string{}
	maps.Copy(rendered.Values, values)
	for _, p := range t.Params {
		value := cmp.Or(strings.TrimSpace(values[p.Name]), p.Default)
		if value == "" {
			continue
		}
		value, err := p.ParseValue(value, t.Lang)
		if err != nil {
			return Rendered{}, err
		}
		substitutions[p.Name] = value
		switch p.Type {
		case File:
			rendered.Files = append(rendered.Files, value)
			rendered.Values[p.Name] = value
			substitutions[p.Name] = "inputs/" + filepath.Base(value)
		case Repo:
			rendered.Repo = value
			rendered.Values[p.Name] = value
			substitutions[p.Name] = filepath.Base(value)
		}
	}
	var text strings.Builder
	for line := range strings.Lines(t.Text) {
		names := findPlaceholders(line)
		hasValue := slices.ContainsFunc(names, func(name string) bool { return substitutions[name] != "" })
		if len(names) > 0 && !hasValue {
			continue
		}
		text.WriteString(replacePlaceholders(line, substitutions))
	}
	rendered.Text, rendered.CandidateCount = strings.TrimSpace(text.String()), t.CandidateCount
	for _, check := range t.Checks {
		command, err := renderCheck(check, substitutions)
		if err != nil {
			return Rendered{}, err
		}
		rendered.Checks = append(rendered.Checks, command)
	}
	for _, glob := range t.ProtectedGlobs {
		// Without one of its values, a glob would name a different path.
		if !slices.ContainsFunc(findPlaceholders(glob), func(name string) bool { return substitutions[name] == "" }) {
			rendered.ProtectedGlobs = append(rendered.ProtectedGlobs, replacePlaceholders(glob, substitutions))
		}
	}
	return rendered, nil
}

func replacePlaceholders(text string, substitutions map[string]string) string {
	return placeholderPattern().ReplaceAllStringFunc(text, func(match string) string {
		if name := strings.Trim(match, "{ }"); name != "" {
			return substitutions[name]
		}
		return "{{"
	})
}

func (t *Template) formatParamNames(include func(Param) bool) string {
	var names []string
	for _, p := range t.Params {
		if include(p) {
			names = append(names, p.Name)
		}
	}
	return i18n.JoinList(i18n.English, names)
}

// ParseValue validates value, and returns it as the edict's text will show it, or as an absolute path.
func (p Param) ParseValue(value string, lang i18n.Lang) (string, error) {
	switch p.Type {
	case Number:
		if number, err := strconv.ParseFloat(value, 64); err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return "", i18n.ParameterWrong.Invalid(p.Name, value, i18n.NumberTypeLabel)
		}
	case Boolean:
		switch strings.ToLower(value) {
		case "yes", "y", "true", "on", "1", "是":
			return i18n.ValueYes.Format(lang), nil
		case "no", "n", "false", "off", "0", "否":
			return i18n.ValueNo.Format(lang), nil
		}
		return "", i18n.ParameterWrong.Invalid(p.Name, value, i18n.YesOrNo)
	case Choice:
		i := slices.IndexFunc(slices.Concat(p.Options, p.translatedOptions), func(option string) bool { return strings.EqualFold(option, value) })
		if i < 0 {
			return "", i18n.ParameterWrong.Invalid(p.Name, value, strings.Join(p.Options, " | "))
		}
		return p.Options[i%len(p.Options)], nil
	case File, Repo:
		return filepath.Abs(value)
	}
	return value, nil
}
