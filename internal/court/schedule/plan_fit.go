package schedule

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sansheng/internal/edict"
)

// PlanText is the text of a plan that may be reused, with the text of its edict. Dates and figures that the edict itself
// contains are the same in every run.
type PlanText struct{ plan, edict string }

// NewPlanText returns all text of plan, which was drafted for edictText.
func NewPlanText(plan edict.Plan, edictText string) PlanText {
	texts := slices.Concat([]string{plan.Title, plan.Background, plan.Goal}, plan.Constraints, plan.Criteria)
	for _, step := range plan.Steps {
		texts = append(texts, slices.Concat([]string{step.Task}, step.Outputs, step.Checks)...)
	}
	return PlanText{plan: strings.Join(texts, "\n"), edict: edictText}
}

// HaveSameKinds reports whether two lists of input paths have the same set of extensions, outside [edict.PreviousDir].
func HaveSameKinds(before, after []string) bool {
	collectExtensions := func(paths []string) map[string]bool {
		extensions := map[string]bool{}
		for _, name := range paths {
			if !edict.IsWithin(name, edict.PreviousDir) {
				extensions[strings.ToLower(path.Ext(name))] = true
			}
		}
		return extensions
	}
	return maps.Equal(collectExtensions(before), collectExtensions(after))
}

func (t PlanText) namesFile(name string) bool {
	// The base name of a previous file is also that of an output, and a name with no extension may be an ordinary word.
	if edict.IsWithin(name, edict.PreviousDir) || path.Ext(name) == "" {
		return strings.Contains(t.plan, name)
	}
	return strings.Contains(t.plan, path.Base(name))
}

// FindMissingInput returns a path in before that the plan names and that is not in after, or "". after must be sorted.
func (t PlanText) FindMissingInput(before, after []string) string {
	for _, name := range before {
		if _, exists := slices.BinarySearch(after, name); !exists && t.namesFile(name) {
			return name
		}
	}
	return ""
}

// FindSupersededInput returns a path in before that the plan names, and a new path in after that may supersede it: one that
// differs only in its digits, or has an extension of which the plan names every file. before must be sorted.
func (t PlanText) FindSupersededInput(before, after []string) (named, added string) {
	namedByStem, namedByExtension, hasUnnamedFile := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, name := range before {
		switch {
		case edict.IsWithin(name, edict.PreviousDir):
		case t.namesFile(name) && !strings.Contains(t.edict, path.Base(name)):
			namedByStem[digitsPattern().ReplaceAllString(name, "")] = name
			namedByExtension[path.Ext(name)] = name
		default:
			hasUnnamedFile[path.Ext(name)] = true
		}
	}
	maps.DeleteFunc(namedByExtension, func(extension, _ string) bool { return hasUnnamedFile[extension] })
	for _, name := range after {
		if _, existed := slices.BinarySearch(before, name); existed || edict.IsWithin(name, edict.PreviousDir) {
			continue
		}
		if named := cmp.Or(namedByStem[digitsPattern().ReplaceAllString(name, "")], namedByExtension[path.Ext(name)]); named != "" {
			return named, name
		}
	}
	return "", ""
}

var (
	digitsPattern = compileLazily(`\d+`)
	// The two groups are the year, when it comes first and when it comes last.
	numericDatePattern = compileLazily(`(2\d{3})(?:[-/._]W?\d\d?(?:[-/._]\d\d?)?|[01]\d[0-3]\d| ?年)|\d\d?[-/.]\d\d?[-/.](2\d{3})`)
	// The two groups are the month as a word and as a number. "May" counts only beside a number.
	monthPattern        = compileLazily(`\b(Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b|\bMay \d+|\d+ May\b|(\d\d?) ?月`)
	periodNumberPattern = compileLazily(`\b(?:[Ww]eek[ _-]?|W)\d\d?\b|\bQ[1-4]\b|第 ?\d+ ?(?:周|期|季度)`)
	figurePattern       = compileLazily(`\b\d+(?:,\d+)*(?:\.\d+)?`)
)

// FindRunDate returns a date, month or week number in the plan that may belong to the run with occurrence, or "".
func (t PlanText) FindRunDate(occurrence edict.Occurrence) string {
	// A plan may also name the period before, for comparison, or the period after.
	length := occurrence.ScheduledAt.Sub(occurrence.PeriodStart)
	first, last := occurrence.PeriodStart.Add(-length), occurrence.ScheduledAt.Add(length)
	var dates []string
	for _, groups := range numericDatePattern().FindAllStringSubmatch(t.plan, -1) {
		if year, _ := strconv.Atoi(groups[1] + groups[2]); first.Year() <= year && year <= last.Year() {
			dates = append(dates, groups[0])
		}
	}
	months := map[string]bool{}
	for month := time.Date(first.Year(), first.Month(), 1, 0, 0, 0, 0, first.Location()); !month.After(last); month = month.AddDate(0, 1, 0) {
		for _, layout := range []string{"Jan", "1", "01"} {
			months[month.Format(layout)] = true
		}
	}
	for _, groups := range monthPattern().FindAllStringSubmatch(t.plan, -1) {
		if months[cmp.Or(groups[1], groups[2], "May")] {
			dates = append(dates, groups[0])
		}
	}
	for _, date := range append(dates, periodNumberPattern().FindAllString(t.plan, -1)...) {
		if !strings.Contains(t.edict, date) {
			return date
		}
	}
	return ""
}

// Figures is a set of numbers, without thousands separators.
type Figures map[string]bool

// ListFigures returns the plan's numbers of two or more digits that the edict does not contain.
func (t PlanText) ListFigures() Figures {
	figures := Figures{}
	for _, number := range figurePattern().FindAllString(t.plan, -1) {
		if len(number) > 1 {
			figures[strings.ReplaceAll(number, ",", "")] = true
		}
	}
	for figure := range figures.FindIn(t.edict) {
		delete(figures, figure)
	}
	return figures
}

// FindIn returns the members of f that text contains.
func (f Figures) FindIn(text string) Figures {
	found := Figures{}
	for _, number := range figurePattern().FindAllString(text, -1) {
		// A comma separates either thousands or the cells of a CSV row.
		for _, figure := range append(strings.Split(number, ","), strings.ReplaceAll(number, ",", "")) {
			if f[figure] {
				found[figure] = true
			}
		}
	}
	return found
}

// FindRunFigure returns a figure of the plan that belongs to the run for which it was drafted, or "". The parameters are the
// plan's figures in that run's inputs, in its documents, and in the next run's inputs. A short or round number is often a
// limit, as in "top 10" or "300 words", so it counts only if it was in the inputs and no longer is.
func FindRunFigure(inInputs, inDocuments, inNextInputs Figures) string {
	candidates := slices.AppendSeq(slices.Collect(maps.Keys(inInputs)), maps.Keys(inDocuments))
	slices.Sort(candidates)
	for _, figure := range candidates {
		isSpecific := len(figure) > 2 && len(strings.Trim(figure, "0.")) > 1
		if isSpecific || inInputs[figure] && !inNextInputs[figure] {
			return figure
		}
	}
	return ""
}
