package main

import (
	"context"
	"io/fs"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"sansheng/bench/benchutil"
	"sansheng/bench/provider"
	"sansheng/internal/edict"
)

// The systems under test. A peer's name is its directory under peers/, followed by the variant of its implementation.
const (
	sansheng       = "sansheng"
	sanshengNormal = "sansheng/normal"
	crewSequential = "crewai/sequential"
	crewParallel   = "crewai/parallel"
	crewManaged    = "crewai/managed"
	pyFlat         = "langgraph/flat"
	pyTasks        = "langgraph/tasks"
	jsFlat         = "langgraphjs/flat"
	jsTasks        = "langgraphjs/tasks"

	crewAI      = "crewai"
	langGraphJS = "langgraphjs"
)

var allSystemNames = []string{sansheng, sanshengNormal, crewSequential, crewParallel, crewManaged, pyFlat, pyTasks, jsFlat, jsTasks}

// system is the interface through which a workload drives Sansheng or a peer.
type system interface {
	// start launches the process, and returns its self-description once it is ready.
	start(ctx context.Context) (description string, err error)
	// submit starts one job for each of ids. plan is withheld from a system that drafts its own plan.
	submit(ctx context.Context, plan edict.Plan, ids ...string) error
	// submitRecurring submits run number runIndex of job. The system reuses the plan of run 0 if it can.
	submitRecurring(ctx context.Context, plan edict.Plan, job string, run int) (id string, err error)
	// waitForJobs returns once all submitted jobs have finished.
	waitForJobs(ctx context.Context) error
	pause(ctx context.Context, id string) error
	// resume does what application code must do to continue a job after a restart.
	resume(id string) error
	// getFiles returns a job's output files, or its error.
	getFiles(ctx context.Context, id string) (fs.FS, error)

	kill()
	readPeakMB() float64
	waitUntil(ctx context.Context, interval time.Duration, condition func() (bool, error)) error
}

// instance is a running system with its own provider and directory.
type instance struct {
	system
	name, description string
	provider          *provider.Provider
	server            *httptest.Server
}

// startInstance starts a system, and runs one warm-up job so that no lazy import or first connection is timed.
func (b *bench) startInstance(ctx context.Context, name string) (*instance, error) {
	framework, variant, _ := strings.Cut(name, "/")
	if err := b.installErrors[framework]; err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(b.tempDir, framework+"-"+variant+"-")
	if err != nil {
		return nil, err
	}
	inst := &instance{name: name, provider: provider.New()}
	inst.server = httptest.NewServer(inst.provider)
	env := benchutil.BuildEnv("OPENAI_BASE_URL="+inst.server.URL+"/v1", "OPENAI_API_KEY=scripted")
	if framework == sansheng {
		inst.system = newCourt(b.programs, dir, variant, env)
	} else {
		inst.system = newPeer(b.peerCommands[framework], dir, variant, env)
	}
	if inst.description, err = inst.start(ctx); err == nil {
		_, err = runBatch(ctx, inst, workload{name: "warm", job: provider.NewParallelJob(1, 1), jobCount: 1})
	}
	if err != nil {
		inst.close()
		return nil, err
	}
	return inst, nil
}

func (inst *instance) close() {
	inst.kill()
	inst.server.Close()
}
