package documents

import (
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// maxRunnerBytes limits the names of a candidate's executor and model.
const maxRunnerBytes = 200

// unknownCell stands for the evidence about a candidate that has no score.
const unknownCell = "–"

// CandidateTable compares the candidates of each step, as they were when the winner was chosen.
type CandidateTable struct {
	Title   string
	Columns []i18n.Phrase
	// Each cell of Rows is one line.
	Rows [][]string
}

var candidateColumns = []i18n.Phrase{i18n.ColCandidate, i18n.ColModelExecutor, i18n.ColOutcome, i18n.ColFindings, i18n.ColDetected, i18n.ColChangedLines}

func describeCandidates(steps edict.Steps, lang i18n.Lang) (table CandidateTable) {
	for _, step := range steps {
		for _, candidate := range step.Candidates {
			outcome, findings, detected := candidate.State.Name().Format(lang), unknownCell, unknownCell
			if candidate.Number == step.Winner {
				outcome = i18n.OutcomeWithDetail.Format(lang, outcome, i18n.CandidateWinner)
			}
			if score := candidate.Score; score != nil {
				findings, detected = strconv.Itoa(score.FindingCount), i18n.ValueNo.Format(lang)
				if score.FailedTestCount > 0 {
					findings = i18n.OutcomeWithDetail.Format(lang, findings, i18n.OutcomeTestsFailed.Format(lang, score.FailedTestCount))
				}
				if score.DetectsChange {
					detected = i18n.ValueYes.Format(lang)
				}
			}
			table.Rows = append(table.Rows, []string{
				edict.FormatWorkKey(step.ID, candidate.Number), FormatRunner(candidate.Runner), outcome, findings, detected, strconv.Itoa(candidate.ChangedLineCount),
			})
		}
	}
	if table.Rows != nil {
		table.Title, table.Columns = i18n.CandidatesLabel.Format(lang), candidateColumns
	}
	return table
}

// FormatRunner returns the executor and the model of a candidate as one line.
func FormatRunner(runner edict.Runner) string {
	names := slices.DeleteFunc([]string{runner.Executor, runner.Model}, func(name string) bool { return name == "" })
	return textutil.TruncateLine(strings.Join(names, " · "), maxRunnerBytes)
}

func (p *page) writeCandidates(table CandidateTable) {
	if len(table.Rows) == 0 {
		return
	}
	p.writeParagraph("## " + table.Title)
	var rows [][]string
	for _, row := range table.Rows {
		rows = append(rows, formatEach(row, escapeInline))
	}
	p.writeTable(table.Columns, rows)
}
