package repo

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"sansheng/internal/support/textutil"
)

// FormatPatchForDisplay returns a patch for a reader: without the data of binary files, and with control characters and
// invalid UTF-8 as escapes, so that they neither act nor go unnoticed.
func FormatPatchForDisplay(patch string) string {
	var out strings.Builder
	isBinaryData := false
	for line := range strings.Lines(patch) {
		if isBinaryData && !strings.HasPrefix(line, "diff --git ") {
			continue
		}
		isBinaryData = line == "GIT binary patch\n"
		for line != "" {
			_, size := utf8.DecodeRuneInString(line)
			character := line[:size]
			if textutil.StripControl(character) != character {
				character = strings.Trim(strconv.QuoteToASCII(character), `"`)
			}
			out.WriteString(character)
			line = line[size:]
		}
	}
	return out.String()
}
