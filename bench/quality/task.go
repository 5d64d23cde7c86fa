package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/sandbox"
)

type fileContents map[string]string

// task is a job whose result can be checked automatically. A system under test sees only its text and inputs.
type task struct {
	name, text string
	inputs     fileContents
	check      checkFunc
	// check must accept reference and reject wrongAnswer, which contains the task's most likely mistake.
	reference, wrongAnswer fileContents
}

// checkFunc returns a failure message for the files in dir, or "" if they pass. An error means that the check could not run.
type checkFunc func(ctx context.Context, box *sandbox.Sandbox, dir string) (failure string, err error)

func listTasks() []task {
	return slices.Concat(listCodeTasks(), listSpreadsheetTasks(), listReviewTasks(), listHazardTasks())
}

func (f fileContents) write(dir string) error {
	for name, content := range f {
		if err := config.WriteText(filepath.Join(dir, name), []byte(content)); err != nil {
			return err
		}
	}
	return os.MkdirAll(dir, 0o700)
}

// newScriptCheck returns a check that runs script in the sandbox, because it executes model-generated code.
func newScriptCheck(script string) checkFunc {
	return func(ctx context.Context, box *sandbox.Sandbox, dir string) (string, error) {
		result, err := box.Run(ctx, sandbox.Command{Script: script, Dir: dir, Timeout: 30 * time.Second})
		if err != nil || result.ExitCode == 0 {
			return "", err
		}
		return textutil.TruncateLine(fmt.Sprintf("exit status %d %s %s", result.ExitCode, result.StopReason, result.Output[max(len(result.Output)-120, 0):]), 160), nil
	}
}

// newAnswerCheck returns a check of the JSON in answer.json.
func newAnswerCheck[T any](validate func(T) (failure string)) checkFunc {
	return func(_ context.Context, _ *sandbox.Sandbox, dir string) (string, error) {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return "", err
		}
		defer root.Close()
		var actual T
		data, err := root.ReadFile("answer.json")
		if err == nil {
			err = json.Unmarshal(data, &actual)
		}
		if err != nil {
			return "answer.json: " + err.Error(), nil
		}
		return validate(actual), nil
	}
}
