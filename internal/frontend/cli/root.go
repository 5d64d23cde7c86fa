// Package cli implements the commands of starter.
package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/version"
)

// Exit statuses. Scripts rely on them.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitWaiting     = 3
	exitCancelled   = 4
	exitInterrupted = 130
)

// Options holds the arguments, environment and standard streams of one run, and the functions that the caller injects.
type Options struct {
	// Args excludes the program name.
	Args           []string
	Getenv         config.Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	OpenCourt func(context.Context, *config.Settings, HostOptions) (*court.Court, Host, error)
	OpenDemo  func(env config.Env, lang i18n.Lang, replyDelay time.Duration) (Demo, error)
	// GetClientEnv returns the variables with which other programs connect to the court.
	GetClientEnv func(context.Context, *config.Settings) (map[string]string, error)
}

// HostOptions configures Options.OpenCourt.
type HostOptions struct {
	Log *zap.Logger
	// IsLongRunning is true if the command runs until it is interrupted.
	IsLongRunning bool
	// OnHosting is called when this process starts executing work, with the edicts that were already in progress.
	OnHosting func(getLoginLink func() string, resumedIDs []edict.ID)
	// OnNotice is called with non-fatal errors that the user should fix.
	OnNotice func(error)
}

// Host is the lifecycle of an open court.
type Host interface {
	// Wait hosts the court until ctx is done or a fatal error occurs.
	Wait(ctx context.Context) error
	Close(ctx context.Context, gracePeriod time.Duration) error
}

// Run executes one command and returns its exit status. Cancelling ctx interrupts the command, and cancelling forceCtx
// skips the graceful shutdown.
func Run(ctx, forceCtx context.Context, options Options) int {
	c := &cli{options: options, getenv: options.Getenv, input: bufio.NewReader(options.Stdin), lang: config.GetLanguage(options.Getenv)}
	c.forceCtx, c.forceShutdown = context.WithCancel(forceCtx)
	defer c.forceShutdown()

	command, err := c.newRootCmd().ExecuteContextC(ctx)
	if err != nil && !c.argsParsed {
		err = i18n.SeeHelp.Invalid(err, command.CommandPath())
	}
	// An error with an i18n code is printed even if the interrupt caused it, since it may report an unconfirmed order.
	isInterrupted := ctx.Err() != nil && errors.Is(err, context.Canceled) && i18n.GetCode(err).ID == ""
	err = errors.Join(err, c.close())
	switch {
	case err == nil:
		return c.exitStatus
	case isInterrupted:
		return exitInterrupted
	}
	c.printError(err)
	if i18n.IsInvalid(err) {
		return exitUsage
	}
	return exitFailed
}

func (c *cli) newRootCmd() *cobra.Command {
	root := &cobra.Command{
		Use: "starter", Version: version.String(), Short: c.localize(i18n.HelpStarter), SilenceErrors: true, SilenceUsage: true,
		Example: "  starter init\n  starter demo\n  starter issue \"帮我开发一个命令行 TODO 工具\"",
	}
	root.SetArgs(append([]string{}, c.options.Args...)) // cobra replaces nil with os.Args
	root.SetOut(c.options.Stdout)
	root.SetErr(c.options.Stderr)
	cobra.EnableCommandSorting = false
	root.PersistentFlags().BoolVar(&c.isJSONMode, "json", false, c.localize(i18n.FlagJSON))
	addGroup := func(title i18n.Phrase, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title.En, Title: c.localize(title)})
		for _, command := range commands {
			command.GroupID = title.En
			root.AddCommand(command)
		}
	}
	addGroup(i18n.HelpEdicts, c.newIssueCmd(), c.newWatchCmd(), c.newShowCmd(), c.newListCmd(), c.newLogCmd(), c.newExportCmd(), c.newDiffCmd(), c.newApplyCmd(), c.newPauseCmd(), c.newResumeCmd(), c.newSteerCmd(), c.newCancelCmd(), c.newRuleCmd(), c.newRetryCmd())
	addGroup(i18n.HelpDay, c.newSayCmd(), c.newReportCmd(), c.newDebateCmd(), c.newBriefingCmd(), c.newAdjournCmd(), c.newTemplatesCmd(), c.newScheduleCmd())
	addGroup(i18n.HelpCourt, c.newAgentsCmd(), c.newSkillsCmd(), c.newOrgCmd(), c.newMCPCmd())
	addGroup(i18n.HelpMaintenance, c.newInitCmd(), c.newDoctorCmd(), c.newDemoCmd(), c.newEnvCmd(), c.newImportCmd(), c.newBackupCmd(), c.newRestoreCmd(), c.newDeleteCmd())
	return root
}
