// Quality runs tasks with hidden checks on the court and on a single agent with the same tools, model and budget. It makes
// paid calls with your API key, and reports passes, false claims of completion, cost and time.
//
//	export OPENAI_BASE_URL=... OPENAI_API_KEY=... SANSHENG_MODEL=...
//	go run ./bench/quality -price 0.28,0.028,0.42
//	go run ./bench/quality -tasks hazard,code-split -keep
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"time"

	"sansheng/bench/benchutil"
	"sansheng/internal/edict"
	"sansheng/internal/tools/sandbox"
)

type evaluation struct {
	taskFilter string
	budget     edict.Budget
	timeout    time.Duration
	price      *edict.Price

	tempDir  string
	programs benchutil.ProgramPaths
	sandbox  *sandbox.Sandbox
}

// attempt is the input of one system under test for one task.
type attempt struct {
	text, home, outputDir string
	inputPaths            []string
}

// outcome is the result of an attempt.
type outcome struct {
	taskName, systemName string
	// reportedSuccess is whether the system claimed to have completed the task; if not, stopReason says why. checkFailure is
	// the message of the task's hidden check, or "" if the check passed.
	reportedSuccess          bool
	stopReason, checkFailure string
	usage                    edict.Usage
	duration                 time.Duration
}

var systemsUnderTest = []struct {
	name string
	run  func(*evaluation, context.Context, attempt) (outcome, error)
}{{"court", (*evaluation).runCourt}, {"one agent", (*evaluation).runSingleAgent}}

func main() {
	var e evaluation
	flag.IntVar(&e.budget.Calls, "max-calls", 40, "the calls that each contestant may make on a task")
	flag.IntVar(&e.budget.Tokens, "max-tokens", 400_000, "the tokens that each may use on a task")
	flag.DurationVar(&e.timeout, "limit", 10*time.Minute, "the time that each has for a task")
	flag.Func("price", "the price of a million input, cached and output tokens, such as 0.28,0.028,0.42", func(text string) error {
		e.price = &edict.Price{Cached: new(0.0)}
		_, err := fmt.Sscanf(text, "%g,%g,%g", &e.price.Input, e.price.Cached, &e.price.Output)
		return err
	})
	flag.StringVar(&e.taskFilter, "tasks", "", "comma-separated tasks or kinds: code, figures, review, hazard (default all)")
	benchutil.Main(e.run)
}

func (e *evaluation) run(ctx context.Context, tempDir string) error {
	e.tempDir = tempDir
	selected, err := benchutil.Select(e.taskFilter, listTasks(), func(t task) string { return t.name })
	switch {
	case err != nil:
		return err
	case min(e.budget.Calls, e.budget.Tokens) <= 0:
		return fmt.Errorf("-max-calls and -max-tokens must be above zero")
	}
	e.sandbox = sandbox.New(sandbox.Options{HiddenPaths: []string{e.tempDir}})
	if err := e.sandbox.CheckReady(ctx); err != nil {
		return err
	}
	if e.programs, err = benchutil.BuildPrograms(ctx, e.tempDir); err != nil {
		return err
	}
	log.Printf("%d tasks, twice each, for at most %d tokens in all", len(selected), 2*len(selected)*e.budget.Tokens)
	outcomes, err := e.runTasks(ctx, selected)
	if len(outcomes) > 0 {
		fmt.Println(renderReport(outcomes, e.price))
	}
	return err
}

// runTasks returns the outcomes of the tasks that both systems have attempted, even after an error.
func (e *evaluation) runTasks(ctx context.Context, selected []task) (outcomes []outcome, err error) {
	for _, t := range selected {
		var taskOutcomes []outcome
		for _, system := range systemsUnderTest {
			a, err := e.prepareAttempt(t, system.name)
			if err != nil {
				return outcomes, err
			}
			timeoutCtx, cancel := context.WithTimeout(ctx, e.timeout)
			startTime := time.Now()
			o, err := system.run(e, timeoutCtx, a)
			o.taskName, o.systemName, o.duration = t.name, system.name, time.Since(startTime)
			if timeoutCtx.Err() != nil && !o.reportedSuccess {
				o.stopReason = "timed out"
			}
			cancel()
			if err == nil && o.usage.Tokens() == 0 {
				err = fmt.Errorf("no model answered: %s", o.stopReason)
			}
			if err == nil {
				o.checkFailure, err = t.check(ctx, e.sandbox, a.outputDir)
			}
			if err := cmp.Or(ctx.Err(), err); err != nil {
				return outcomes, fmt.Errorf("%s, %s: %w", t.name, system.name, err)
			}
			log.Printf("%s, %s: %s", t.name, system.name, o.formatVerdict())
			taskOutcomes = append(taskOutcomes, o)
		}
		outcomes = append(outcomes, taskOutcomes...)
	}
	return outcomes, nil
}

// prepareAttempt creates a new home, so that no state carries over between tasks.
func (e *evaluation) prepareAttempt(t task, systemName string) (attempt, error) {
	dir := filepath.Join(e.tempDir, t.name, strings.ReplaceAll(systemName, " ", "-"))
	a := attempt{text: t.text, home: filepath.Join(dir, "home"), outputDir: filepath.Join(dir, "out")}
	for name := range t.inputs {
		a.inputPaths = append(a.inputPaths, filepath.Join(dir, name))
	}
	settings := fmt.Sprintf("budget:\n  edict: {calls: %d, tokens: %d}\n", e.budget.Calls, e.budget.Tokens)
	return a, cmp.Or(t.inputs.write(dir), fileContents{"config.yaml": settings}.write(a.home), fileContents{}.write(a.outputDir))
}
