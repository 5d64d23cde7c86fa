package i18n

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

var verbPattern = regexp.MustCompile(`%(?:\[(\d+)\])?[-+.\d]*([a-z%])`)

// parseFormatArgs maps the index of each argument that a format uses to whether it is a number.
func parseFormatArgs(t *testing.T, literal ast.Expr) map[int]bool {
	format, err := strconv.Unquote(literal.(*ast.BasicLit).Value)
	require.NoError(t, err)
	used, next := map[int]bool{}, 1
	for _, match := range verbPattern.FindAllStringSubmatch(format, -1) {
		if match[1] != "" {
			next, _ = strconv.Atoi(match[1])
		}
		if match[2] != "%" {
			used[next] = match[2] == "d" || match[2] == "f"
			next++
		}
	}
	return used
}

func TestPhraseArgumentsMatchAcrossLanguages(t *testing.T) {
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	files, checkedCount := token.NewFileSet(), 0
	for _, path := range paths {
		file, err := parser.ParseFile(files, path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if phrase, ok := node.(*ast.CompositeLit); ok && len(phrase.Elts) == 2 {
				_, english := phrase.Elts[0].(*ast.BasicLit)
				if _, chinese := phrase.Elts[1].(*ast.BasicLit); english && chinese {
					require.Equal(t, parseFormatArgs(t, phrase.Elts[0]), parseFormatArgs(t, phrase.Elts[1]), files.Position(phrase.Pos()))
					checkedCount++
				}
			}
		}
	}
	require.Greater(t, checkedCount, 200)
}

func TestJoinUsesTheLanguagesPunctuation(t *testing.T) {
	require.Equal(t, "a, b", JoinList(English, []string{"a", "b"}))
	require.Equal(t, "甲、乙", JoinList(Chinese, []string{"甲", "乙"}))
	require.Equal(t, "It failed; Retry.", JoinClauses(English, []string{"It failed.", "Retry."}))
	require.Equal(t, "失败；请重试。", JoinClauses(Chinese, []string{"失败。", "请重试。"}))
}

func TestDetectLanguage(t *testing.T) {
	for text, expected := range map[string]Lang{
		"帮我 review 这个 pull request":                          Chinese,
		"修复下面的报错：\npanic: runtime error: index out of range": Chinese,
		"Translate the word 茶 into French and German":        English,
	} {
		require.Equal(t, expected, DetectLanguage(text), text)
	}
}
