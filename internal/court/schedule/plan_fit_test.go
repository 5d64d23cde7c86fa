package schedule

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func newTaskText(task string) PlanText {
	return NewPlanText(edict.Plan{Steps: []edict.Task{{Task: task}}}, "Compare with the target of 7,500 since 2027-01-01")
}

func TestFindRunDate(t *testing.T) {
	occurrence := edict.Occurrence{PeriodStart: mustParseTime(t, "2027-01-11T09:00:00+08:00"), ScheduledAt: mustParseTime(t, "2027-01-18T09:00:00+08:00")}
	for task, expected := range map[string]string{
		"Cover 2027-01-11 to Sunday": "2027-01-11", "Write report_20270118.md": "20270118", "As of 18/01/2027": "18/01/2027",
		"Sum January's sales": "January", "汇总1月11日以来的销量": "1月", "Title it 2027-W02": "2027-W02", "Report week 2": "week 2", "第2周周报": "第2周",
		"Sum since 2027-01-01": "", "Format dates as 2006-01-02": "", "The fiscal year starts in April. May be short": "", "Use $SANSHENG_RUN_DATE": "",
	} {
		require.Equal(t, expected, newTaskText(task).FindRunDate(occurrence), task)
	}
}

func TestFindRunFigure(t *testing.T) {
	const inputs, document, nextInputs = "north,10,1234\nsouth,400,7500", "The total is 8,734, in 300 words", "north,10,99"
	for task, expected := range map[string]string{
		"North sold 1,234": "1234", "Check that the total is 8734": "8734", "South has 400": "400",
		"List the top 10 in 300 words": "", "Compare with 7500": "", "Use a width of 1280 in step s1234": "",
	} {
		figures := newTaskText(task).ListFigures()
		require.Equal(t, expected, FindRunFigure(figures.FindIn(inputs), figures.FindIn(document), figures.FindIn(nextInputs)), task)
	}
}

func TestFindSupersededInput(t *testing.T) {
	for _, test := range []struct {
		task, added, expected string
		before                []string
	}{
		{"Read w1.csv", "inputs/w2.csv", "inputs/w1.csv", []string{"inputs/rates.csv", "inputs/w1.csv"}},
		{"Read north.csv", "inputs/south.csv", "inputs/north.csv", []string{"inputs/north.csv"}},
		{"Read rates.csv and the period's file", "inputs/w2.csv", "", []string{"inputs/rates.csv", "inputs/w1.csv"}},
		{"Read sales.csv", "inputs/previous/totals.csv", "", []string{"inputs/sales.csv"}},
	} {
		named, _ := newTaskText(test.task).FindSupersededInput(test.before, append(test.before, test.added))
		require.Equal(t, test.expected, named, test.task)
	}
}
