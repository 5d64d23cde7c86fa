package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

// followOptions configures followEdict.
type followOptions struct {
	detach bool
	// pauseOnInterrupt makes Ctrl-C pause the edict, instead of only stopping the output.
	pauseOnInterrupt bool
	// afterSeq restricts the output to events with a greater Seq. outputDir, if set, receives the results in addition to the
	// edict's own output directory.
	afterSeq  int64
	outputDir string
}

func (c *cli) newWatchCmd() *cobra.Command {
	return c.newEdictCmd("watch ID", i18n.HelpWatch, cobra.ExactArgs(1), edict.WorkingStates, func(ctx context.Context, view court.View, _ []string) error {
		return c.followEdict(ctx, view, followOptions{})
	})
}

// followEdict shows an edict until it ends or needs the user, and sets the exit status from its state.
func (c *cli) followEdict(ctx context.Context, view court.View, opts followOptions) (err error) {
	if opts.detach {
		for _, warning := range view.Warnings {
			c.stderr().PrintLine(warning)
		}
		return c.printResult(view, func(p terminal.Printer) {
			p.PrintHeadline(view)
			if outputDir := view.Record.Request.OutputDir; outputDir != "" && !view.State.IsEnded() {
				p.PrintPhrase(i18n.ResultsWillBeIn, outputDir)
			}
			p.PrintHint(view)
		})
	}
	id := view.ID
	for {
		progress := c.stderr().NewLineProgress()
		if isTerminal(c.options.Stderr) && c.getenv("TERM") != "dumb" {
			progress = c.stderr().NewLiveProgress()
		}
		view, err = c.court.Edicts.Follow(ctx, id, opts.afterSeq, func(view court.View, events []edict.Event) {
			progress.Update(view, events)
			if len(events) > 0 {
				opts.afterSeq = events[len(events)-1].Seq
			}
		})
		progress.Close()
		if err != nil || view.State != edict.AwaitingRuling || !c.isInteractive() {
			break
		}
		order, hasRuling := c.stderr().AskRuling(ctx, view, c.input)
		if !hasRuling {
			break
		}
		if _, err = c.court.Edicts.SendOrder(ctx, id, order, false); err != nil {
			break
		}
	}
	if ctx.Err() != nil {
		return c.handleInterrupt(id, opts)
	}
	if err != nil {
		return err
	}
	c.exitStatus = getExitStatus(view.State)
	c.waitForActiveWork(ctx, id)
	return c.deliverAndPrint(view, opts.outputDir)
}

// followIssuedEdict follows the edict that request has just issued.
func (c *cli) followIssuedEdict(ctx context.Context, view court.View, request court.Request) error {
	return c.followEdict(ctx, view, followOptions{detach: request.Detach, outputDir: request.OutputDir, pauseOnInterrupt: true})
}

func (c *cli) handleInterrupt(id edict.ID, opts followOptions) error {
	c.exitStatus = exitInterrupted
	ctx := context.WithoutCancel(c.forceCtx) // the pause must be recorded even after a second Ctrl-C
	view, err := c.court.Records.Get(ctx, id)
	switch {
	case err != nil:
		return err
	case view.State.IsWorking() && !opts.pauseOnInterrupt:
		c.stderr().PrintPhrase(i18n.StoppedWatch, id)
		return c.printJSON(view)
	case view.State.IsWorking():
		c.stderr().PrintPhrase(i18n.PausingNow)
		view, err = c.court.Edicts.SendOrder(ctx, id, edict.Order{Verb: edict.Pause, Reason: "Ctrl-C"}, false)
		if i18n.AlreadyEnded.Is(err) {
			view, err = c.court.Records.Get(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	c.waitForActiveWork(c.forceCtx, id)
	return c.deliverAndPrint(view, opts.outputDir)
}

// waitForActiveWork lets the commands of a paused edict finish before this process exits, unless ctx is done.
func (c *cli) waitForActiveWork(ctx context.Context, id edict.ID) {
	if len(c.court.Progress.ListTurns(id)) > 0 {
		c.stderr().PrintPhrase(i18n.WaitingForWork)
		if c.court.Records.WaitForActiveWork(ctx, id) != nil {
			c.forceShutdown()
		}
	}
}

// deliverAndPrint exports and prints an edict that has ended or is waiting. If a worker on this machine has already exported
// the files, the second export finds them identical, and detects any conflict.
func (c *cli) deliverAndPrint(view court.View, outputDir string) (err error) {
	if request := view.Record.Request; outputDir == "" && request.HomeID == c.court.HomeID {
		outputDir = request.OutputDir
	}
	var exportErr error
	if outputDir != "" {
		if outputDir, err = filepath.Abs(outputDir); err != nil {
			return err
		}
		ctx := context.WithoutCancel(c.forceCtx)
		exportResult, err := c.court.Artifacts.Export(ctx, view.ID, outputDir, view.State.IsEnded())
		view.ExportResult, exportErr = &exportResult, err
		if view.LastDelivery, err = c.court.Artifacts.GetDeliveryStatus(ctx, view.ID); err != nil {
			return err
		}
	}
	err = c.printResult(view, func(p terminal.Printer) {
		if isTerminal(c.options.Stdout) {
			p.PrintLine("")
		}
		p.PrintEdict(view)
	})
	if c.isJSONMode {
		c.stderr().PrintHint(view)
	}
	return cmp.Or(exportErr, err)
}

func getExitStatus(state edict.State) int {
	switch {
	case state == edict.Done:
		return exitOK
	case state == edict.Cancelled:
		return exitCancelled
	case state.IsWaiting():
		return exitWaiting
	}
	return exitFailed
}

// isInteractive reports whether the user can be prompted.
func (c *cli) isInteractive() bool {
	return !c.isJSONMode && isTerminal(c.options.Stdin) && isTerminal(c.options.Stderr)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
