package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"

	"sansheng/bench/benchutil"
	"sansheng/internal/edict"
)

// runCourt issues the task as a user would. No ruling is given, so an edict that awaits a ruling does not report success.
func (e *evaluation) runCourt(ctx context.Context, a attempt) (outcome, error) {
	const id = "task"
	runStarter := func(ctx context.Context, args ...string) (stdout, stderr []byte, err error) {
		command := exec.CommandContext(ctx, e.programs.Starter, append(args, "--json")...)
		command.Env = benchutil.BuildEnv("SANSHENG_HOME="+a.home, "SANSHENG_LISTEN=127.0.0.1:0")
		for _, name := range []string{"OPENAI_BASE_URL", "OPENAI_API_KEY", "SANSHENG_MODEL"} {
			command.Env = append(command.Env, name+"="+os.Getenv(name))
		}
		var stderrOutput bytes.Buffer
		command.Stderr, command.WaitDelay = &stderrOutput, 10*time.Second
		command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
		stdout, err = command.Output()
		return stdout, stderrOutput.Bytes(), err
	}
	args := []string{"issue", a.text, "--id", id, "--out", a.outputDir}
	for _, input := range a.inputPaths {
		args = append(args, "--file", input)
	}
	_, stderrOutput, _ := runStarter(ctx, args...) // the record has the final state, even after a timeout

	var view struct {
		State  edict.State `json:"state"`
		Reason string      `json:"reason"`
		Usage  edict.Usage `json:"usage"`
	}
	ctx = context.WithoutCancel(ctx)
	showOutput, _, err := runStarter(ctx, "show", id)
	if err != nil || json.Unmarshal(showOutput, &view) != nil {
		return outcome{}, fmt.Errorf("the edict was not issued: %s", stderrOutput)
	}
	o := outcome{reportedSuccess: view.State == edict.Done, usage: view.Usage}
	if !o.reportedSuccess {
		o.stopReason = fmt.Sprintf("%s %s", view.State, view.Reason)
		if _, stderrOutput, err := runStarter(ctx, "export", id, "--out", a.outputDir); err != nil {
			return o, fmt.Errorf("cannot export the edict: %s", stderrOutput)
		}
	}
	return o, nil
}
