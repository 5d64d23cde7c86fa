package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// prescribedCallCount is the number of model calls for six ministries, as counted in the prompts of cft0808/edict.
const prescribedCallCount = 79

// measurement is a value and its source. The value is NaN if it was not measured, or its run failed.
type measurement struct {
	value  float64
	source string
}

// target compares a measurement of Sansheng with a baseline.
type target struct {
	name, unit       string
	actual, baseline measurement
	// ratioBound is the maximum of actual/baseline, or the minimum if higherIsBetter is set.
	ratioBound     float64
	higherIsBetter bool
}

func (t target) ratio() float64 { return t.actual.value / t.baseline.value }

// margin is 1 if the target is met exactly, and greater if it is exceeded.
func (t target) margin() float64 {
	if t.higherIsBetter {
		return t.ratio() / t.ratioBound
	}
	return t.ratioBound / t.ratio()
}

func (t target) isMeasured() bool { return !math.IsNaN(t.ratio()) && t.ratio() > 0 }

func (t target) formatRow() []string {
	bound, ratio, verdict := fmt.Sprintf("≤ %g", t.ratioBound), "", "not measured"
	if t.higherIsBetter {
		bound = fmt.Sprintf("≥ %g", t.ratioBound)
	}
	if t.isMeasured() {
		ratio, verdict = fmt.Sprintf("%.2f", t.ratio()), "met"
		if t.margin() < 1 {
			verdict = "**short**"
		}
	}
	formatValue := func(m measurement) string {
		if math.IsNaN(m.value) {
			return "–"
		}
		return strings.TrimSpace(formatNumber(m.value) + " " + t.unit)
	}
	return []string{t.name, formatValue(t.actual), strings.TrimSuffix(formatValue(t.baseline)+", "+t.baseline.source, ", "), ratio, bound, verdict}
}

type metricFunc func(result) float64

func getCallCount(r result) float64      { return float64(r.CallCount) }
func getUncachedTokens(r result) float64 { return float64(r.UncachedTokens) }
func getSeconds(r result) float64        { return r.Duration.Seconds() }
func getSecondsPerJob(r result) float64  { return r.Duration.Seconds() / float64(r.JobCount) }

// findMinimum returns the lowest value of getValue among the systems in systemNames that completed workload, or NaN.
func (rep *report) findMinimum(workload string, getValue metricFunc, systemNames ...string) measurement {
	best := measurement{value: math.NaN()}
	for _, r := range rep.results {
		isCandidate := r.Workload == workload && r.Failure == "" && slices.Contains(systemNames, r.System)
		if isCandidate && (math.IsNaN(best.value) || getValue(r) < best.value) {
			best = measurement{getValue(r), r.System}
		}
	}
	return best
}

func (rep *report) computeTargets() []target {
	measureSansheng := func(workload string, getValue metricFunc) measurement {
		return rep.findMinimum(workload, getValue, sansheng)
	}
	getThroughput := func(systemNames ...string) measurement {
		best := rep.findMinimum(workloadThroughput, getSecondsPerJob, systemNames...)
		return measurement{1 / best.value, best.source}
	}
	crewSystems := []string{crewSequential, crewParallel, crewManaged}
	pythonSystems := append([]string{pyFlat, pyTasks}, crewSystems...)
	jsSystems := []string{jsFlat, jsTasks}
	fastestUnderLoad := rep.findMinimum(workloadHighLoad, getSeconds, slices.Concat(pythonSystems, jsSystems)...)
	longestPrompt := measurement{measureSansheng(workloadCoding, func(r result) float64 { return float64(r.MaxStepInputTokens) }).value, "each byte once"}

	worstPlanTarget := target{name: "Wall time, worst plan", unit: "s", actual: measurement{value: math.NaN()}, baseline: measurement{value: math.NaN()}, ratioBound: 1.05}
	for _, r := range rep.results {
		if r.System != sansheng || r.JobCount != 1 || r.ModelTime == 0 || r.Workload == workloadCoding {
			continue
		}
		if r.Failure != "" {
			worstPlanTarget.actual.value = math.NaN()
			break
		}
		if math.IsNaN(worstPlanTarget.ratio()) || r.Duration.Seconds()/r.ModelTime.Seconds() > worstPlanTarget.ratio() {
			worstPlanTarget.actual = measurement{value: r.Duration.Seconds()}
			worstPlanTarget.baseline = measurement{r.ModelTime.Seconds(), "critical path of " + r.Workload}
		}
	}
	return []target{
		{"Calls, six ministries, to cft0808/edict", "", measureSansheng(workloadSix, getCallCount), measurement{prescribedCallCount, "as its prompts prescribe"}, 0.114, false},
		{"Calls, six ministries, to managed CrewAI", "", measureSansheng(workloadSix, getCallCount), rep.findMinimum(workloadSix, getCallCount, crewManaged), 0.5, false},
		{"Uncached input, to managed CrewAI", "tokens", measureSansheng(workloadSix, getUncachedTokens), rep.findMinimum(workloadSix, getUncachedTokens, crewManaged), 0.5, false},
		{"Uncached input, to CrewAI's best", "tokens", measureSansheng(workloadSix, getUncachedTokens), rep.findMinimum(workloadSix, getUncachedTokens, crewSystems...), 0.5, false},
		{"Uncached input, 30-turn step", "tokens", measureSansheng(workloadCoding, func(r result) float64 { return float64(r.StepUncachedTokens) }), longestPrompt, 1.1, false},
		worstPlanTarget,
		{"Wall time, uneven plan, to a flat graph", "s", measureSansheng(workloadUneven, getSeconds), rep.findMinimum(workloadUneven, getSeconds, pyFlat, jsFlat), 0.5, false},
		{"Edicts a second, to Python", "/s", getThroughput(sansheng), getThroughput(pythonSystems...), 2, true},
		{"Edicts a second at equal sync, level with JS", "/s", getThroughput(sanshengNormal), getThroughput(jsSystems...), 1, true},
		{"Edicts a second at equal sync, twice JS", "/s", getThroughput(sanshengNormal), getThroughput(jsSystems...), 2, true},
		{"Edicts a second at our default sync, to JS", "/s", getThroughput(sansheng), getThroughput(jsSystems...), 1, true},
		{"Crowd at equal sync, wall time", "s", rep.findMinimum(workloadHighLoad, getSeconds, sanshengNormal), fastestUnderLoad, 1, false},
		{"Crowd at our default sync, wall time", "s", measureSansheng(workloadHighLoad, getSeconds), fastestUnderLoad, 1, false},
		{"Crowd, peak memory", "MB", measureSansheng(workloadHighLoad, func(r result) float64 { return r.PeakMB }), measurement{1000, "the limit"}, 1, false},
		{"Restart after kill -9 to work resuming", "s", measureSansheng(workloadCrash, getSeconds), measurement{2, "the limit"}, 1, false},
		{"Pause to connections closed", "ms", measureSansheng(workloadPause, func(r result) float64 { return 1000 * r.Duration.Seconds() }), measurement{200, "the limit"}, 1, false},
	}
}
