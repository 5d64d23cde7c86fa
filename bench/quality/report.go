package main

import (
	"cmp"
	"fmt"
	"time"

	"sansheng/bench/benchutil"
	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
)

func (o outcome) formatVerdict() string {
	switch {
	case o.checkFailure == "" && o.reportedSuccess:
		return "pass"
	case o.checkFailure == "":
		return "pass, not claimed"
	case o.reportedSuccess:
		return "false done"
	default:
		return "honest failure"
	}
}

// formatUsage returns the total calls, tokens, cost and time as table cells. The cost is omitted if price is nil.
func formatUsage(outcomes []outcome, price *edict.Price) []string {
	var calls, input, cached, output int
	var duration time.Duration
	for _, o := range outcomes {
		calls += o.usage.Calls
		input += o.usage.InputTokens
		output += o.usage.OutputTokens
		duration += o.duration
		cached += *cmp.Or(o.usage.CachedTokens, new(0))
	}
	cost := "–"
	if price != nil {
		cost = fmt.Sprintf("%.4f", price.GetCost(edict.Usage{InputTokens: input, CachedTokens: &cached, OutputTokens: output}))
	}
	return []string{fmt.Sprint(calls), fmt.Sprint(input), fmt.Sprint(cached), fmt.Sprint(output), cost, duration.Round(time.Second).String()}
}

func renderReport(outcomes []outcome, price *edict.Price) string {
	usageColumns := []string{"Calls", "Input", "Cached", "Output", "Cost", "Time"}
	taskRows := [][]string{append(append([]string{"Task", "Contestant", "Result"}, usageColumns...), "Reason")}
	for _, o := range outcomes {
		row := append([]string{o.taskName, o.systemName, o.formatVerdict()}, formatUsage([]outcome{o}, price)...)
		taskRows = append(taskRows, append(row, textutil.TruncateLine(cmp.Or(o.stopReason, o.checkFailure), 120)))
	}
	totals := [][]string{append([]string{"Contestant", "Passed", "False done"}, usageColumns...)}
	for _, system := range systemsUnderTest {
		var systemOutcomes []outcome
		var passCount, falseSuccessCount int
		for _, o := range outcomes {
			if o.systemName != system.name {
				continue
			}
			systemOutcomes = append(systemOutcomes, o)
			if o.checkFailure == "" {
				passCount++
			} else if o.reportedSuccess {
				falseSuccessCount++
			}
		}
		totals = append(totals, append([]string{system.name, fmt.Sprintf("%d of %d", passCount, len(systemOutcomes)), fmt.Sprint(falseSuccessCount)}, formatUsage(systemOutcomes, price)...))
	}
	return benchutil.FormatTable(taskRows) + "\n\n" + benchutil.FormatTable(totals)
}
