package protect

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

func TestMatches(t *testing.T) {
	type paths = []string
	for glob, expected := range map[string]struct{ matched, unmatched paths }{
		"tests":                 {paths{"tests", "tests/a.py", "tests/unit/a.py", "pkg/tests/a.py"}, paths{"tests.py", "mytests/a.py", "Tests/a.py"}},
		"tests/":                {paths{"tests", "tests/unit/a.py", "pkg/tests/a.py"}, paths{"tests.py"}},
		"tests/**":              {paths{"tests/a.py", "tests/unit/.a"}, paths{"pkg/tests/a.py"}},
		"tests/*":               {paths{"tests/a.py", "tests/unit/deep/a.py"}, paths{"pkg/tests/a.py"}},
		"./tests":               {paths{"tests/unit/a.py"}, paths{"pkg/tests/a.py"}},
		" tests//unit/./a.py\n": {paths{"tests/unit/a.py"}, paths{"tests/unit/b.py"}},
		".":                     {paths{"a", ".b/c"}, nil},
		"*.lock":                {paths{"uv.lock", "a/b/Cargo.lock", ".lock"}, paths{"uv.lock.txt"}},
		"src/**/*.sql":          {paths{"src/a.sql", "src/a/b/c.sql"}, paths{"a.sql", "lib/src/a.sql"}},
		"*.{yml,yaml}":          {paths{"a.yml", "ci/b.yaml"}, paths{"a.yl"}},
		"{docs/{a,b},Makefile}": {paths{"docs/b/x.md", "sub/Makefile"}, paths{"docs/c"}},
		`.\tests\unit\*.py`:     {paths{"tests/unit/a.py"}, paths{"tests/a.py"}},
		"文档/说 明.md":             {paths{"文档/说 明.md"}, paths{"文档/说", "明.md"}},
		"a,b.txt":               {paths{"a,b.txt"}, paths{"a", "b.txt"}},
		"#notes":                {paths{"#notes"}, paths{"notes"}},
		"./!important":          {paths{"!important"}, paths{"important"}},
		"app/[id]/page.tsx":     {paths{"app/[id]/page.tsx", "app/i/page.tsx"}, paths{"app/x/page.tsx"}},
		"{{project}}/a":         {paths{"{{project}}/a"}, paths{"project/a"}},
		"caf\u00e9":             {paths{"cafe\u0301/menu"}, paths{"cafe/menu"}},
	} {
		matcher, err := Compile([]string{"unrelated", glob})
		require.NoError(t, err, glob)
		for _, path := range expected.matched {
			require.True(t, matcher.Matches(path), "%q must match %q", glob, path)
		}
		for _, path := range expected.unmatched {
			require.False(t, matcher.Matches(path), "%q must not match %q", glob, path)
		}
	}
}

func TestNilAndEmptyMatchersMatchNothing(t *testing.T) {
	empty, err := Compile(nil)
	require.NoError(t, err)
	require.False(t, empty.Matches("a"))
	require.False(t, (*Matcher)(nil).Matches("a"))
}

func TestCompileRejectsInvalidGlob(t *testing.T) {
	for glob, expectedCode := range map[string]i18n.Code{
		" ":                                 i18n.EmptyGlob,
		"a\nb":                              i18n.GlobNotText,
		"\xff":                              i18n.GlobNotText,
		"!tests/new.py":                     i18n.GlobNegated,
		`..\tests`:                          i18n.GlobOutside,
		"[[:unknown:]]":                     i18n.GlobSyntax,
		strings.Repeat("{a,b}", 40):         i18n.GlobExpansionSize,
		strings.Repeat("a", MaxGlobBytes+1): i18n.GlobTooLong,
	} {
		_, err := Compile([]string{"tests", glob})
		require.True(t, expectedCode.Is(err) && i18n.IsInvalid(err), "%q: %v", glob, err)
	}
	_, err := Compile([]string{"tests", "../other"})
	require.ErrorContains(t, err, `"../other"`)
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{"tests", "*.{a,b}", "[a", "{,}", `a\`, "{1..3}/**"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, glob string) {
		matcher, err := Compile([]string{"tests", glob})
		if err != nil {
			require.True(t, i18n.IsInvalid(err))
			return
		}
		require.True(t, matcher.Matches("tests/a.py"), "one glob must not cancel another")
	})
}
