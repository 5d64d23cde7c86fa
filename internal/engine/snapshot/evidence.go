package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/edict"
)

// evidenceDir is the directory in which the inspector's tools find the files of LoadEvidenceFiles. No step can write there.
const evidenceDir = edict.InputsDir + "/.evidence"

// EvidenceFile is a fetched page, or the commands of one step with their output.
type EvidenceFile struct {
	Path, Text string
	// URL is empty for commands.
	URL string
	// Commands are the entries that Text has, if URL is empty.
	Commands []edict.CommandEntry
}

// LoadReports returns the report of each of steps.
func (s *Snapshot) LoadReports(steps edict.Steps) (reports []edict.Report) {
	for i := range steps {
		reports = append(reports, s.LoadReport(&steps[i]))
	}
	return reports
}

// LoadRetainedReports returns the reports of the steps that an amendment has replaced.
func (s *Snapshot) LoadRetainedReports() (reports []edict.Report) {
	for _, hash := range s.RetainedReports {
		reports = append(reports, loadJSON[edict.Report](s, hash))
	}
	return reports
}

// LoadCommandLogs returns the commands of each run of the step that made report.
func (s *Snapshot) LoadCommandLogs(report edict.Report) (logs []edict.CommandLog) {
	for _, hash := range report.Commands {
		logs = append(logs, loadJSON[edict.CommandLog](s, hash))
	}
	return logs
}

// LoadEvidenceFiles returns what the court recorded while the steps ran.
func (s *Snapshot) LoadEvidenceFiles() (files []EvidenceFile) {
	for i, report := range append(s.LoadReports(s.Steps), s.LoadRetainedReports()...) {
		author := fmt.Sprint("earlier-", i)
		if i < len(s.Steps) {
			author = string(s.Steps[i].ID)
		}
		for _, source := range report.Sources {
			path := fmt.Sprintf("%s/page-%.12s.md", evidenceDir, source.Text)
			if !slices.ContainsFunc(files, func(file EvidenceFile) bool { return file.Path == path }) {
				files = append(files, EvidenceFile{Path: path, Text: s.LoadText(source.Text), URL: source.URL})
			}
		}
		var text strings.Builder
		var commands []edict.CommandEntry
		for _, log := range s.LoadCommandLogs(report) {
			commands = append(commands, log.Entries...)
			for _, entry := range log.Entries {
				fmt.Fprintf(&text, "[%s] %s\n%s\n\n", entry.Tool, entry.Input, entry.Output)
			}
		}
		if text.Len() > 0 {
			files = append(files, EvidenceFile{Path: fmt.Sprintf("%s/commands-%s.log", evidenceDir, author), Text: text.String(), Commands: commands})
		}
	}
	return files
}
