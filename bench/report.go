package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"sansheng/bench/benchutil"
)

// The results go between startMarker and endMarker in pagePath. The rest of the page is written by hand.
const (
	docsPagePath = "docs/reference/performance.md"
	chartPath    = "docs/reference/performance.svg"
	startMarker  = "<!-- figures: written by go run ./bench -write -->"
	endMarker    = "<!-- end of figures -->"
)

type report struct {
	conditions         string
	workloads          []workload
	systemDescriptions map[string]string
	results            []result
	featureTimings     []featureTiming
}

func (rep *report) setConditions(note string, quick bool, selected []workload) {
	rep.workloads = selected
	rep.conditions = fmt.Sprintf("One run on %s, %s/%s, %d cores.", time.Now().Format(time.DateOnly), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if quick {
		rep.conditions += " **Quick sizes, which do not test the targets.**"
	}
	if note != "" {
		rep.conditions += " **" + note + "**"
	}
}

func formatNumber(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

func formatDuration(d time.Duration) string {
	if d < time.Second {
		return formatNumber(d.Seconds()*1000) + " ms"
	}
	return formatNumber(d.Seconds()) + " s"
}

func (rep *report) renderMarkdown() string {
	targets := [][]string{{"Measure", "Sansheng", "Against", "Ratio", "Target", "Verdict"}}
	for _, t := range rep.computeTargets() {
		targets = append(targets, t.formatRow())
	}
	runs := [][]string{{"Workload", "System", "Jobs", "Time", "Model alone", "Calls", "KB sent", "Input", "Uncached", "Peak MB", "Remark"}}
	for _, w := range rep.workloads {
		for _, name := range allSystemNames {
			if i := slices.IndexFunc(rep.results, func(r result) bool { return r.Workload == w.name && r.System == name }); i >= 0 {
				runs = append(runs, rep.results[i].formatRow())
			}
		}
	}
	versions := [][]string{{"System", "As it reports itself (SQLite: 1 is normal, 2 is full)"}}
	for _, name := range allSystemNames {
		if description := rep.systemDescriptions[name]; description != "" {
			versions = append(versions, []string{name, description})
		}
	}
	timings := [][]string{{"Feature", "Usual size", "Usual", "Ten times"}}
	for _, t := range rep.featureTimings {
		timings = append(timings, []string{t.name, t.sizeLabel, t.formattedDurations[0], t.formattedDurations[1]})
	}
	parts := []string{rep.conditions, benchutil.FormatTable(targets)}
	if len(rep.results) > 0 {
		parts = append(parts, "<details><summary>Every run</summary>", benchutil.FormatTable(runs), benchutil.FormatTable(versions), "</details>")
	}
	if len(rep.featureTimings) > 0 {
		parts = append(parts, "<details><summary>Every feature</summary>", benchutil.FormatTable(timings), "</details>")
	}
	return strings.Join(parts, "\n\n")
}

func (r result) formatRow() []string {
	if r.Failure != "" {
		return []string{r.Workload, r.System, "", "**failed**", "", "", "", "", "", "", r.Failure}
	}
	var modelTime, peak, remark string
	if r.ModelTime > 0 {
		modelTime = formatDuration(r.ModelTime)
	}
	if r.PeakMB > 0 {
		peak = formatNumber(r.PeakMB)
	}
	switch r.Workload {
	case workloadCrash:
		remark = fmt.Sprintf("%d answered calls repeated", r.RepeatedCallCount)
	case workloadThroughput:
		remark = formatNumber(1/getSecondsPerJob(r)) + " a second"
	}
	return []string{
		r.Workload, r.System, fmt.Sprint(r.JobCount), formatDuration(r.Duration), modelTime,
		fmt.Sprint(r.CallCount), fmt.Sprint(r.RequestBytes / 1000), fmt.Sprint(r.InputTokens), fmt.Sprint(r.UncachedTokens), peak, remark,
	}
}

// joinSanshengFailures returns Sansheng's failures, which fail the command. A missed target or a peer's failure does not.
func (rep *report) joinSanshengFailures() (err error) {
	for _, r := range rep.results {
		if isSansheng(r.System) && r.Failure != "" {
			err = errors.Join(err, fmt.Errorf("%s failed %s: %s", r.System, r.Workload, r.Failure))
		}
	}
	for _, t := range rep.featureTimings {
		err = errors.Join(err, t.err)
	}
	return err
}

func (rep *report) writeDocs() error {
	text, err := os.ReadFile(docsPagePath)
	if err != nil {
		return fmt.Errorf("%w; run this from the top of the checkout", err)
	}
	before, rest, _ := strings.Cut(string(text), startMarker)
	_, after, found := strings.Cut(rest, endMarker)
	if !found {
		return fmt.Errorf("%s needs the lines %s and %s", docsPagePath, startMarker, endMarker)
	}
	return cmp.Or(
		os.WriteFile(docsPagePath, []byte(before+startMarker+"\n\n"+rep.renderMarkdown()+"\n\n"+endMarker+after), 0o644),
		os.WriteFile(chartPath, []byte(renderChart(rep.computeTargets())), 0o644))
}
