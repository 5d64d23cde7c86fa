package court

import (
	"regexp"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/repo"
)

// Limits on the parts of a commit message, in bytes.
const (
	maxCommitSubjectBytes = 200
	maxCommitSummaryBytes = 8000
)

// unsafeSubjectPattern matches a subject that git could interpret: an autosquash directive, a comment, or an empty line.
var unsafeSubjectPattern = regexp.MustCompile(`^(?:(?:fixup|squash|amend)!|[^\pL\pN]|$)`)

// unsafeLinePattern matches a line that git could interpret: a comment, the start of a patch, or a trailer such as Signed-off-by.
var unsafeLinePattern = regexp.MustCompile(`(?m)^(?:#|---|diff -|Index: |\w+(?:-\w+)+[ \t]*:)`)

// formatCommitSummary returns a model's summary as plain text, with the lines that match unsafeLinePattern indented.
func formatCommitSummary(summary string) string {
	text := strings.TrimSpace(textutil.StripControl(textutil.Truncate(summary, maxCommitSummaryBytes)))
	return unsafeLinePattern.ReplaceAllString(text, "  $0")
}

// newBranchRequest builds the commit message from the memorial's title, summary and level.
func newBranchRequest(name string, view View, earlier []edict.Record) repo.BranchRequest {
	subject := textutil.TruncateLine(view.Title, maxCommitSubjectBytes)
	if unsafeSubjectPattern.MatchString(subject) {
		subject = strings.TrimSpace(string(view.ID) + ": " + subject)
	}
	paragraphs := []string{subject}
	if strings.TrimSpace(view.Summary) != "" {
		paragraphs = append(paragraphs, formatCommitSummary(view.Summary))
	}
	if len(earlier) > 0 {
		lines := []string{i18n.CommitEarlierWork.Format(view.Lang)}
		for _, record := range earlier {
			lines = append(lines, "- "+string(record.ID)+": "+textutil.TruncateLine(record.Title, maxCommitSubjectBytes))
		}
		paragraphs = append(paragraphs, strings.Join(lines, "\n"))
	}
	trailers := []string{"Sansheng-Edict: " + string(view.ID), "Sansheng-State: " + string(view.State)}
	if view.Verification != nil {
		trailers = append(trailers, "Sansheng-Verification: "+string(view.Verification.Level))
	}
	paragraphs = append(paragraphs, strings.Join(trailers, "\n"))
	return repo.BranchRequest{Name: name, Message: strings.Join(paragraphs, "\n\n") + "\n", Trailer: trailers[0]}
}
