package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/tools/skills"
	"sansheng/internal/workspace/credentials"
)

// ExternalTools performs the operations outside the workspace.
type ExternalTools interface {
	// Run returns the output of command. If the command fails, the error contains that output. A zero timeout selects
	// the default.
	Run(ctx context.Context, command string, timeout time.Duration) (string, error)
	// Fetch returns a citation line and the page as Markdown.
	Fetch(ctx context.Context, url string) (citation, text string, err error)
}

// BackgroundRunner is implemented by the [ExternalTools] whose processes can outlive a command.
type BackgroundRunner interface {
	// RunInBackground is like [ExternalTools.Run], but returns shortly after command has started.
	RunInBackground(ctx context.Context, command string) (string, error)
}

// describeRunTool returns the description of a ministry's run tool. Only Linux supports background processes.
func describeRunTool() string {
	const description = "Run a bash command in the workspace, in a sandbox with no terminal. Files that it writes are kept, build products aside. "
	if runtime.GOOS != "linux" {
		return description + "Its processes end with it."
	}
	return description + "Processes that it leaves running last until you finish; checks must start their own. Put server data in /tmp."
}

// ThrowawayRun is the inspector's run tool.
var ThrowawayRun = withHandler(runCommand, Tool{
	Name: Run, Slow: true,
	Description: "Run a bash command in a throwaway copy of the files, with no network, for example to recompute a figure. Nothing is kept between commands.",
})

type runArgs struct {
	Command        string  `json:"command"`
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
}

// maxTimeoutSeconds prevents an overflow of [time.Duration]. [ExternalTools.Run] applies the actual limit.
const maxTimeoutSeconds = 1e9

type stepRunArgs struct {
	runArgs
	Background bool `json:"background,omitempty"`
}

func (args runArgs) validate(masker *credentials.Masker) error {
	if masker.ContainsMask(args.Command) {
		return errors.New("a command cannot contain a credential mask, because files have the real value; use edit_file, or have the command read the value from its file")
	}
	if args.TimeoutSeconds < 0 {
		return fmt.Errorf("timeout_seconds is %g, and must be positive", args.TimeoutSeconds)
	}
	return nil
}

func runStepCommand(ctx context.Context, execCtx *ExecutionContext, args stepRunArgs) (string, error) {
	if !args.Background {
		return runCommand(ctx, execCtx, args.runArgs)
	}
	runner, isSupported := execCtx.External.(BackgroundRunner)
	if !isSupported {
		return "", errors.New("background is not supported here; start the process and use it in one command")
	}
	if err := args.validate(execCtx.Masker); err != nil {
		return "", err
	}
	return runner.RunInBackground(ctx, args.Command)
}

func runCommand(ctx context.Context, execCtx *ExecutionContext, args runArgs) (string, error) {
	if err := args.validate(execCtx.Masker); err != nil {
		return "", err
	}
	return execCtx.External.Run(ctx, args.Command, time.Duration(min(args.TimeoutSeconds, maxTimeoutSeconds)*float64(time.Second)))
}

type fetchArgs struct {
	URL  string `json:"url"`
	Page int    `json:"page,omitempty" jsonschema:"From 1."`
}

func fetchPage(ctx context.Context, execCtx *ExecutionContext, args fetchArgs) (string, error) {
	citation, text, err := execCtx.External.Fetch(ctx, args.URL)
	if err != nil {
		return "", err
	}
	page, err := GetPage(text, args.Page)
	return citation + "\n\n" + page, err
}

// SkillsDirectory is the directory in which commands find the files of an agent's skills.
const SkillsDirectory = ".skills"

type skillArgs struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty" jsonschema:"Relative to the skill."`
	Page int    `json:"page,omitempty" jsonschema:"From 1."`
}

func readSkill(ctx context.Context, execCtx *ExecutionContext, args skillArgs) (string, error) {
	files, err := execCtx.OpenSkill(ctx, args.Name)
	if err != nil {
		return "", err
	}
	dir := SkillsDirectory + "/" + args.Name + "/"
	path, err := edict.CleanPath(cmp.Or(strings.TrimPrefix(args.Path, dir), skills.ManifestFile))
	if err != nil {
		return "", err
	}
	if path != skills.ManifestFile && credentials.IsCredentialFile(path) {
		return "", fmt.Errorf("%s is a credential file, which only the skill's commands can use", path)
	}
	text, err := ReadText(ctx, files, path)
	if err != nil {
		return "", err
	}
	if path == skills.ManifestFile {
		text = skills.ExtractBody([]byte(text))
		if len(files.Tree()) > 1 {
			text += "\n\nThe skill's files, which commands find in " + dir + ":\n" + FormatListing(files.Tree(), "")
		}
	}
	return GetPage(text, args.Page)
}

type statsArgs struct {
	Page int `json:"page,omitempty" jsonschema:"From 1."`
}

func readSkillStats(ctx context.Context, execCtx *ExecutionContext, args statsArgs) (string, error) {
	if execCtx.GetSkillStats == nil {
		return "", errors.New("the statistics can be read only in an edict")
	}
	text, err := execCtx.GetSkillStats(ctx)
	if err != nil {
		return "", err
	}
	return GetPage(text, args.Page)
}
