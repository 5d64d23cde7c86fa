package documents

import (
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// QuoteMarker begins each line of plain text that a model or a check wrote.
const QuoteMarker = "│ "

// lineBreakNormalizer converts the Unicode line and paragraph separators, at which some clients start a new line.
var lineBreakNormalizer = strings.NewReplacer("\u2028", "\n", "\u2029", "\n")

// QuoteText returns text without control characters, and with [QuoteMarker] before each line.
func QuoteText(text string) string {
	return prefixLines(strings.TrimSpace(lineBreakNormalizer.Replace(textutil.StripControl(text))), QuoteMarker)
}

func prefixLines(text, prefix string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = prefix + line
		if line == "" {
			lines[i] = strings.TrimRight(prefix, " ")
		}
	}
	return strings.Join(lines, "\n")
}

// FormatLevel returns the level with its meaning, and the warning, each as one line. It omits those that are empty.
func (o Outcome) FormatLevel(lang i18n.Lang) (lines []string) {
	if o.Level != "" {
		lines = append(lines, i18n.WithReason.Format(lang, o.Level, o.LevelMeaning))
	}
	if o.Warning != "" {
		lines = append(lines, o.Warning)
	}
	return lines
}

// Truncate returns the section with at most maxFindings findings, followed by the count of the rest.
func (s Section) Truncate(maxFindings int, lang i18n.Lang) Section {
	if s.IsList && len(s.Entries) > maxFindings {
		s.Entries = append(s.Entries[:maxFindings:maxFindings], Entry{Statement: i18n.AndMore.Format(lang, len(s.Entries)-maxFindings)})
	}
	return s
}

// FormatText returns the section as plain text. quote is [QuoteText] or a wrapper of it.
func (s Section) FormatText(quote func(string) string) string {
	lines := []string{s.Title}
	for _, entry := range s.Entries {
		if entry.Statement != "" {
			lines = append(lines, entry.Statement)
		}
		if entry.Quote != "" {
			lines = append(lines, quote(entry.Quote))
		}
	}
	return strings.Join(lines, "\n")
}
