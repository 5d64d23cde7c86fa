// Bench compares Sansheng with CrewAI, LangGraph and LangGraph.js on one fake provider, and prints the ratios against the
// targets. docs/reference/performance.md describes the method.
//
//	go run ./bench                 # everything
//	go run ./bench -write          # also update the results and the chart in the docs
//	go run ./bench -quick -peers langgraphjs -workloads six,throughput
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/bench/benchutil"
	"sansheng/internal/support/textutil"
)

type bench struct {
	quick, useAllSystems, shouldWriteDocs bool
	workloadFilter, peerFilter, note      string
	seed                                  uint64
	timeout                               time.Duration

	tempDir  string
	programs benchutil.ProgramPaths
	// peerCommands holds the start command of each installed peer, and installErrors the error of each failed installation.
	peerCommands  map[string][]string
	installErrors map[string]error

	mu     sync.Mutex
	report report
}

func main() {
	b := &bench{peerCommands: map[string][]string{}, installErrors: map[string]error{}, report: report{systemDescriptions: map[string]string{}}}
	flag.BoolVar(&b.quick, "quick", false, "a tenth of the jobs and of the latency, to test the harness; the targets do not apply")
	flag.BoolVar(&b.useAllSystems, "every", false, "run each workload on every system, however long that takes")
	flag.BoolVar(&b.shouldWriteDocs, "write", false, "write the figures and the chart to "+docsPagePath)
	flag.StringVar(&b.workloadFilter, "workloads", "", "comma-separated workloads to run (default all)")
	flag.StringVar(&b.peerFilter, "peers", "", "comma-separated frameworks or variants to compare with Sansheng, or none (default all)")
	flag.StringVar(&b.note, "note", "", "a sentence to print with the figures, such as what else the machine was doing")
	flag.Uint64Var(&b.seed, "seed", rand.Uint64N(1e6), "the seed of the generated plans, new each time unless given")
	flag.DurationVar(&b.timeout, "limit", 150*time.Second, "the time after which a system has failed a workload")
	benchutil.Main(b.run)
}

func (b *bench) run(ctx context.Context, tempDir string) error {
	b.tempDir = tempDir
	startTime := time.Now()
	selected, includeFeatures, err := b.selectWorkloads()
	if err != nil {
		return err
	}
	if b.programs, err = benchutil.BuildPrograms(ctx, b.tempDir); err != nil {
		return err
	}
	for _, name := range allSystemNames {
		framework := getFramework(name)
		needed := slices.ContainsFunc(selected, func(w workload) bool { return slices.Contains(w.systems, name) })
		if _, tried := b.peerCommands[framework]; needed && !tried && framework != sansheng {
			b.peerCommands[framework], b.installErrors[framework] = installPeer(ctx, framework)
		}
	}

	b.report.setConditions(b.note, b.quick, selected)
	for _, framework := range listFrameworks() {
		b.runFramework(ctx, framework, slices.DeleteFunc(slices.Clone(selected), func(w workload) bool { return w.exclusive }))
	}
	for _, w := range selected {
		for _, name := range allSystemNames {
			if w.exclusive && slices.Contains(w.systems, name) {
				b.runSystem(ctx, name, []workload{w}, func() {})
			}
		}
	}
	if includeFeatures {
		b.report.featureTimings = b.timeFeatures(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	fmt.Println(b.report.renderMarkdown())
	log.Printf("took %s", time.Since(startTime).Round(time.Second))
	if b.shouldWriteDocs {
		err = b.report.writeDocs()
	}
	return errors.Join(err, b.report.joinSanshengFailures())
}

// selectWorkloads applies the flags to the workloads.
func (b *bench) selectWorkloads() (selected []workload, includeFeatures bool, err error) {
	all, known := listWorkloads(b.quick, b.seed), []string{featuresWorkload}
	for _, w := range all {
		known = append(known, w.name)
	}
	identity := func(name string) string { return name }
	names, err := benchutil.Select(b.workloadFilter, known, identity)
	if err != nil {
		return nil, false, err
	}
	peers, err := benchutil.Select(b.peerFilter, append([]string{"none"}, allSystemNames...), identity)
	if err != nil {
		return nil, false, err
	}
	for _, w := range all {
		if b.useAllSystems {
			w.systems = slices.DeleteFunc(slices.Clone(allSystemNames), func(name string) bool { return name == crewManaged && w.job.WithRework })
		}
		w.systems = slices.DeleteFunc(slices.Clone(w.systems), func(name string) bool { return !isSansheng(name) && !slices.Contains(peers, name) })
		if slices.Contains(names, w.name) {
			selected = append(selected, w)
		}
	}
	return selected, slices.Contains(names, featuresWorkload), nil
}

func isSansheng(name string) bool { return name == sansheng || name == sanshengNormal }

func getFramework(system string) string {
	framework, _, _ := strings.Cut(system, "/")
	return framework
}

func listFrameworks() (names []string) {
	for _, system := range allSystemNames {
		names = append(names, getFramework(system))
	}
	return slices.Compact(names)
}

func (b *bench) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, b.timeout, fmt.Errorf("not finished in %s", b.timeout))
}

// runFramework runs the variants of one framework concurrently, once all of them have started.
func (b *bench) runFramework(ctx context.Context, framework string, selected []workload) {
	var group, ready sync.WaitGroup
	ready.Add(len(allSystemNames))
	for _, name := range allSystemNames {
		assigned := slices.DeleteFunc(slices.Clone(selected), func(w workload) bool { return !slices.Contains(w.systems, name) })
		if len(assigned) == 0 || getFramework(name) != framework {
			ready.Done()
			continue
		}
		waitForOthers := sync.OnceFunc(func() {
			ready.Done()
			ready.Wait()
		})
		group.Go(func() { b.runSystem(ctx, name, assigned, waitForOthers) })
	}
	group.Wait()
}

// runSystem runs workloads sequentially on one system. A failure is recorded as a result, and the next workload gets a new
// process.
func (b *bench) runSystem(ctx context.Context, name string, selected []workload, onStarted func()) {
	var inst *instance
	for i, w := range selected {
		var r result
		var err error
		if inst == nil {
			ctx, cancel := b.withTimeout(ctx)
			inst, err = b.startInstance(ctx, name)
			cancel()
		}
		onStarted()
		if err == nil {
			ctx, cancel := b.withTimeout(ctx)
			r, err = w.runTrial(ctx, inst, w)
			cancel()
		}
		r.Workload, r.System = w.name, name
		if err != nil {
			r.Failure = textutil.TruncateLine(err.Error(), 200)
		}
		log.Printf("%-14s %-18s %8s %s", w.name, name, formatDuration(r.Duration), r.Failure)
		b.mu.Lock()
		b.report.results = append(b.report.results, r)
		if inst != nil {
			b.report.systemDescriptions[name] = inst.description
		}
		b.mu.Unlock()
		if inst != nil && (err != nil || i == len(selected)-1) {
			inst.close()
			inst = nil
		}
	}
}
