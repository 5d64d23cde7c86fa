package chat

import (
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/court"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on an outcome in a chat. The memorial has the rest.
const (
	maxListedFindings = 5
	maxListedChecks   = 5
	maxFindingBytes   = 300
	maxCommandBytes   = 120
	maxFileListBytes  = 1500
)

// formatOutcome returns a compact form of an edict's outcome, with its file names.
func formatOutcome(view court.View) string {
	if !view.State.IsEnded() {
		view.Summary, view.Files = "", nil
	}
	outcome := view.DescribeOutcome(view.Lang)
	headlines := append([]string{formatHeadline(&view.Record, view.State)}, outcome.FormatLevel(view.Lang)...)
	parts := []string{strings.Join(headlines, "\n")}
	for _, section := range outcome.Sections {
		section = section.Truncate(maxListedFindings, view.Lang)
		if section.IsList {
			for i, entry := range section.Entries {
				section.Entries[i] = documents.Entry{Statement: textutil.Truncate(entry.Statement, maxFindingBytes), Quote: textutil.Truncate(entry.Quote, maxFindingBytes)}
			}
		}
		parts = append(parts, section.FormatText(documents.QuoteText))
	}
	if len(outcome.Checks.Rows) > 0 {
		parts = append(parts, formatChecks(outcome.Checks, view.Lang))
	}
	if len(view.Files) > 0 {
		names := i18n.JoinList(view.Lang, truncateList(view.Files, maxDeliverables, view.Lang))
		parts = append(parts, i18n.ChatFileList.Format(view.Lang, textutil.TruncateLine(names, maxFileListBytes)))
	}
	return strings.Join(parts, "\n\n")
}

// formatChecks returns one line for each check. Failing checks come first, so that truncation hides none behind passing ones.
func formatChecks(table documents.CheckTable, lang i18n.Lang) string {
	var failingLines, passingLines []string
	for _, row := range table.Rows {
		line := fmt.Sprintf("%s → %s · %s · %s", row.Before, row.After, row.Source, textutil.Truncate(row.Command, maxCommandBytes))
		if row.IsFailing {
			failingLines = append(failingLines, line)
		} else {
			passingLines = append(passingLines, line)
		}
	}
	heading := strings.TrimSpace(table.Title + "\n" + table.Note)
	return heading + "\n" + strings.Join(truncateList(slices.Concat(failingLines, passingLines), maxListedChecks, lang), "\n")
}

// truncateList returns at most limit items, followed by the count of the rest.
func truncateList(items []string, limit int, lang i18n.Lang) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], i18n.AndMore.Format(lang, len(items)-limit))
}
