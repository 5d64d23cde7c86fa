// Package shellquote makes text a literal word of a POSIX shell.
package shellquote

import "strings"

// Quote returns word in single quotes. The shell parser's syntax.Quote rejects a newline in the POSIX dialect.
func Quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
