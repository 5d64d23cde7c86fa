package templates

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
)

func TestBuiltInTranslationsMatch(t *testing.T) {
	library := NewLibrary(config.Home(t.TempDir()))
	names, err := library.ListNames()
	require.NoError(t, err)
	require.Len(t, names, 9)
	for _, name := range names {
		var signatures [2][]any
		for i, lang := range []i18n.Lang{i18n.English, i18n.Chinese} {
			template, err := library.Get(name, lang)
			require.NoError(t, err, name)
			values := map[string]string{}
			for _, p := range template.Params {
				signatures[i] = append(signatures[i], p.Name, p.Type, p.Required(), len(p.Options))
				if p.Required() {
					values[p.Name] = "two words"
				}
			}
			rendered, err := template.Render(values)
			require.NoError(t, err, name)
			require.NotContains(t, rendered.Text, "{{")
			require.Equal(t, lang, i18n.DetectLanguage(rendered.Text), name)
		}
		require.Equal(t, signatures[0], signatures[1], name)
	}
}

func TestRenderErrorNamesParameter(t *testing.T) {
	blog, err := NewLibrary(config.Home(t.TempDir())).Get("blog", i18n.Chinese)
	require.NoError(t, err)
	for expected, values := range map[string]map[string]string{
		"value for: topic":        {"topic": " "},
		`no parameter "topik"`:    {"topik": "Go"},
		`length cannot be "long"`: {"topic": "Go", "length": "long"},
		`style cannot be "poem"`:  {"topic": "Go", "style": "poem"},
	} {
		_, err := blog.Render(values)
		require.ErrorContains(t, err, expected)
		require.True(t, i18n.IsInvalid(err))
	}
	rendered, err := blog.Render(map[string]string{"topic": "{{style}}", "style": "Case Study"})
	require.NoError(t, err)
	require.Contains(t, rendered.Text, "主题是：{{style}}")
	require.Contains(t, rendered.Text, "风格：案例")
}

func TestRenderKeepsLineWithAnyValue(t *testing.T) {
	home := config.Home(t.TempDir())
	source := "---\nparams: [{name: topic}, {name: notes, optional: true}]\n---\nWrite about {{topic}}. {{notes}}\nNotes: {{notes}}\n"
	require.NoError(t, config.WriteText(home.Path("templates", "post.md"), []byte(source)))
	template, err := NewLibrary(home).Get("post", i18n.English)
	require.NoError(t, err)

	rendered, err := template.Render(map[string]string{"topic": "tea"})

	require.NoError(t, err)
	require.Equal(t, "Write about tea.", rendered.Text)
}

func TestUserTemplateOverridesBuiltIn(t *testing.T) {
	home := config.Home(t.TempDir())
	writeAndLoadTemplate := func(source string) (Template, error) {
		require.NoError(t, config.WriteText(home.Path("templates", "blog.md"), []byte(source)))
		return NewLibrary(home).Get("blog", i18n.Chinese)
	}
	custom, err := writeAndLoadTemplate("\ufeff---\r\nparams:\r\n  - {name: n, type: number, default: 3}\r\n  - {name: notes, type: file, optional: true}\r\n---\r\nWrite {{ n }} posts.\r\nUse {{notes}}.\r\n")
	require.NoError(t, err)
	rendered, err := custom.Render(nil)
	require.NoError(t, err)
	require.Equal(t, "Write 3 posts.", rendered.Text)
	rendered, err = custom.Render(map[string]string{"notes": "docs/a.txt"})
	require.NoError(t, err)
	require.Contains(t, rendered.Text, "Use inputs/a.txt.")
	require.True(t, filepath.IsAbs(rendered.Files[0]))

	undeclared, err := writeAndLoadTemplate("写一篇关于{{主题}}的文章")
	require.NoError(t, err)
	require.True(t, undeclared.findParam("主题").Required())

	for expected, source := range map[string]string{
		`[3:1] unknown field "titel"`: "---\ndescription: a\ntitel: a\n---\nWrite",
		"{{b}}, which is not":         "---\nparams: [{name: a}]\n---\n{{a}} {{b}}",
		"has no {{a}}":                "---\nparams: [{name: a}]\n---\nWrite",
		`unknown type "date"`:         "---\nparams: [{name: a, type: date}]\n---\n{{a}}",
		`a cannot be "c"`:             "---\nparams: [{name: a, options: [b], default: c}]\n---\n{{a}}",
	} {
		_, err := writeAndLoadTemplate(source)
		require.ErrorContains(t, err, expected)
		require.ErrorContains(t, err, "blog.md")
	}
}

func TestSaveRoundTrip(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"{", "}", "{{", "}}", "x", "---", "\n", " ", "周报", ": "})).Draw(r, "pieces")
		text := strings.TrimSpace(strings.Join(pieces, "") + " for March")
		library := NewLibrary(config.Home(t.TempDir()))
		_, err := library.Save("mine", "Mine: #1", Content{Text: text}, map[string]string{"month": "March"})
		require.NoError(r, err)
		saved, err := library.Get("mine", i18n.English)
		require.NoError(r, err)
		rendered, err := saved.Render(nil)
		require.NoError(r, err)
		require.Equal(r, text, rendered.Text)
	})
}

func FuzzParse(f *testing.F) {
	f.Add("---\ntitle: a\nparams: [{name: a, options: [b], default: b}]\n---\n{{a}} {{{{")
	f.Add("---\n---\nWrite")
	f.Fuzz(func(t *testing.T, source string) {
		if template, err := parseTemplate("any", source); err != nil {
			require.True(t, i18n.IsInvalid(err))
		} else if _, err := template.Render(nil); err != nil {
			require.True(t, i18n.ParameterMissing.Is(err), err)
		}
	})
}
