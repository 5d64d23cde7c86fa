package templates

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sansheng/internal/i18n"
	"sansheng/internal/support/shellquote"
	"sansheng/internal/support/textutil"
)

// maxQuotedCheckBytes limits how much of a check an error quotes.
const maxQuotedCheckBytes = 500

// renderCheck substitutes values for the placeholders of a shell command, so that each value is literal text within one
// word. A placeholder without a value is removed. It fails, whatever the values, if quoting cannot guarantee that.
func renderCheck(check string, values map[string]string) (string, error) {
	// Each placeholder is first replaced with an identifier of the same length, so that the parser reports its quoting at
	// offsets that are valid in check.
	matches := placeholderPattern().FindAllStringSubmatchIndex(check, -1)
	masked := []byte(check)
	for _, match := range matches {
		copy(masked[match[0]:], strings.Repeat("x", match[1]-match[0]))
	}
	quoted := textutil.Truncate(check, maxQuotedCheckBytes)
	script, err := syntax.NewParser().Parse(strings.NewReader(string(masked)), "")
	if err != nil {
		return "", i18n.CheckSyntax.Invalid(quoted, err)
	}
	spans := findLiteralSpans(script)

	var rendered strings.Builder
	offset := 0
	for _, match := range matches {
		start, end := match[0], match[1]
		rendered.WriteString(check[offset:start])
		offset = end
		if check[start:end] == escapedBraces {
			rendered.WriteString("{{")
			continue
		}
		name := check[match[2]:match[3]]
		i := slices.IndexFunc(spans, func(span literalSpan) bool { return span.start <= start && end <= span.end })
		if i < 0 || strings.HasSuffix(check[:start], `\`) {
			return "", i18n.CheckPlaceholderContext.Invalid(quoted, name)
		}
		if value := values[name]; value != "" {
			// The enclosing quote, if any, is closed before the single-quoted value and reopened after it.
			fmt.Fprintf(&rendered, "%s%s%[1]s", spans[i].quote, shellquote.Quote(value))
		}
	}
	return rendered.String() + check[offset:], nil
}

// literalSpan is a byte range of a script in which quoted text is never evaluated.
type literalSpan struct {
	start, end int
	// quote is the quotation mark that encloses the range, or empty.
	quote string
}

// findLiteralSpans returns the literal parts of script's arguments, assigned values and redirection targets.
func findLiteralSpans(script *syntax.File) (spans []literalSpan) {
	addSpan := func(node syntax.Node, quote string) {
		spans = append(spans, literalSpan{int(node.Pos().Offset()), int(node.End().Offset()), quote})
	}
	addWord := func(word *syntax.Word) {
		for _, part := range word.Parts {
			switch part := part.(type) {
			case *syntax.Lit:
				addSpan(part, "")
			case *syntax.SglQuoted:
				if !part.Dollar {
					addSpan(part, "'")
				}
			case *syntax.DblQuoted:
				for _, inner := range part.Parts {
					if _, isLiteral := inner.(*syntax.Lit); isLiteral && !part.Dollar {
						addSpan(inner, `"`)
					}
				}
			}
		}
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause, *syntax.ParamExp, *syntax.ArrayExpr:
			return false // these evaluate their operands as arithmetic, or have their own quoting rules
		case *syntax.CmdSubst:
			return !node.Backquotes
		case *syntax.DeclClause:
			return node.Variant.Value == "export" // declare -i evaluates the value
		case *syntax.Assign:
			return node.Index == nil
		case *syntax.Redirect:
			return node.Hdoc == nil && node.Op != syntax.DplOut // >& expands its target twice
		case *syntax.CallExpr:
			return !isShellEvaluation(node)
		case *syntax.Word:
			addWord(node)
		}
		return true
	})
	return spans
}

// isShellEvaluation reports whether call parses one of its arguments as shell code.
func isShellEvaluation(call *syntax.CallExpr) bool {
	hasShell := false
	for _, word := range call.Args {
		argument := word.Lit()
		isCommandOption := strings.HasPrefix(argument, "-") && !strings.HasPrefix(argument, "--") && strings.Contains(argument, "c")
		if hasShell && isCommandOption {
			return true
		}
		hasShell = hasShell || slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh"}, path.Base(argument))
	}
	return len(call.Args) > 0 && slices.Contains([]string{"eval", "trap"}, call.Args[0].Lit())
}
