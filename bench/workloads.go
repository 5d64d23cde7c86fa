package main

import (
	"fmt"
	"time"

	"sansheng/bench/provider"
)

// workload is one benchmark scenario.
type workload struct {
	name     string
	job      provider.Job
	latency  provider.Latency
	jobCount int
	// systems lists the systems that run the workload by default. The -every flag adds slow ones that no target needs.
	systems []string
	// exclusive gives each system a new process and the whole machine. Other workloads mostly wait for the model, so a
	// framework's variants run them concurrently.
	exclusive bool
	runTrial  trialFunc
}

// The workloads that the targets name.
const (
	workloadSix        = "six"
	workloadUneven     = "uneven"
	workloadSeeded     = "seeded"
	workloadCoding     = "coding"
	workloadThroughput = "throughput"
	workloadHighLoad   = "crowd"
	workloadCrash      = "crash"
	workloadPause      = "pause"
)

// crewJobDivisor divides the job count for CrewAI, which would take minutes to run all of the jobs.
const crewJobDivisor = 20

func listWorkloads(quick bool, seed uint64) []workload {
	callLatency, scale := provider.Latency{PerCall: time.Second}, 1
	if quick {
		callLatency.PerCall, scale = 100*time.Millisecond, 10
	}
	fastVariants := []string{sansheng, crewParallel, pyFlat, pyTasks, jsFlat, jsTasks}
	allVariants := append([]string{crewSequential, crewManaged}, fastVariants...)
	sixSteps, withRework := provider.NewParallelJob(6, 1), provider.NewParallelJob(6, 1)
	withRework.WithRework = true
	// Four chains of four steps, each with one slow step at a different depth: the worst case for level-by-level scheduling.
	unevenChains := provider.Job{}.
		AddStep(6).AddStep(1).AddStep(1).AddStep(1).
		AddStep(1, 1).AddStep(6, 2).AddStep(1, 3).AddStep(1, 4).
		AddStep(1, 5).AddStep(1, 6).AddStep(6, 7).AddStep(1, 8).
		AddStep(1, 9).AddStep(1, 10).AddStep(1, 11).AddStep(6, 12)
	perTokenLatency := provider.Latency{PerCall: callLatency.PerCall / 10, PerInputToken: 20 * time.Microsecond, PerOutputToken: 500 * time.Microsecond}

	list := []workload{
		{name: "one-step", job: provider.NewParallelJob(1, 1), latency: callLatency, jobCount: 1, systems: allVariants, runTrial: runBatch},
		{name: workloadSix, job: sixSteps, latency: callLatency, jobCount: 1, systems: allVariants, runTrial: runBatch},
		{name: "veto-rework", job: withRework, latency: callLatency, jobCount: 1, systems: append([]string{crewSequential}, fastVariants...), runTrial: runBatch},
		{name: workloadUneven, job: unevenChains, latency: callLatency, jobCount: 1, systems: fastVariants, runTrial: runBatch},
	}
	for n := seed; n < seed+2; n++ {
		list = append(list, workload{name: fmt.Sprint(workloadSeeded, "-", n), job: provider.NewRandomJob(n), latency: callLatency, jobCount: 1, systems: fastVariants, runTrial: runBatch})
	}
	return append(list,
		workload{name: workloadCoding, job: provider.NewParallelJob(1, 30), latency: perTokenLatency, jobCount: 1, systems: allVariants, runTrial: runBatch},
		workload{name: "recurring", job: sixSteps, jobCount: 5, systems: fastVariants, runTrial: runRecurring},
		workload{name: workloadPause, job: sixSteps, jobCount: 1, systems: []string{sansheng, crewParallel, pyTasks, jsTasks}, exclusive: true, runTrial: measurePause},
		workload{name: workloadCrash, job: provider.NewParallelJob(6, 4), jobCount: 1, systems: []string{sansheng, crewParallel, pyTasks, jsTasks}, exclusive: true, runTrial: measureCrashRecovery},
		workload{name: workloadThroughput, job: sixSteps, jobCount: 200 / scale, systems: append([]string{sanshengNormal}, fastVariants...), exclusive: true, runTrial: runBatch},
		workload{name: workloadHighLoad, job: sixSteps, latency: provider.Latency{PerCall: 2 * callLatency.PerCall}, jobCount: 1000 / scale, systems: []string{sansheng, sanshengNormal, jsFlat, jsTasks}, exclusive: true, runTrial: runBatch},
	)
}
