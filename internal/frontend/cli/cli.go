package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"sansheng/agents"
	"sansheng/agents/org"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// shutdownGracePeriod is how long a finished command waits for other edicts' model calls before it exits.
const shutdownGracePeriod = 5 * time.Second

// cli is the state that the commands share.
type cli struct {
	options    Options
	getenv     config.Env
	input      *bufio.Reader
	isJSONMode bool
	// lang is the language that the user requested, or else the current edict's language.
	lang i18n.Lang
	// argsParsed is set once the command line is parsed. suppressJSONError stops printError writing to standard output.
	argsParsed, suppressJSONError bool
	exitStatus                    int

	// forceCtx is cancelled by the second Ctrl-C.
	forceCtx      context.Context
	forceShutdown context.CancelFunc

	host   Host
	court  *court.Court
	roster *agents.Roster
	chart  *org.Chart
	// closeDemo, if not nil, removes the demo's home after the court has closed.
	closeDemo func()
}

// runFunc is the body of a command.
type runFunc func(ctx context.Context, args []string) error

// newCourtCmd returns a command that opens the court before it calls run.
func (c *cli) newCourtCmd(use string, help i18n.Phrase, args cobra.PositionalArgs, run runFunc) *cobra.Command {
	return c.newCmdWithoutCourt(use, help, args, func(ctx context.Context, args []string) error {
		if err := c.openCourt(ctx); err != nil {
			return err
		}
		err := run(ctx, args)
		if fileErr := c.court.Settings.FileError; err == nil && fileErr != nil {
			c.stderr().PrintLine("starter: " + c.localize(i18n.SettingsIgnored.Phrase, fileErr))
		}
		return err
	})
}

// newCmdWithoutCourt returns a command that does not open the court.
func (c *cli) newCmdWithoutCourt(use string, help i18n.Phrase, args cobra.PositionalArgs, run runFunc) *cobra.Command {
	return &cobra.Command{Use: use, Short: c.localize(help), Args: args, RunE: func(command *cobra.Command, args []string) error {
		c.argsParsed = true
		return run(command.Context(), args)
	}}
}

// newEdictCmd returns a command whose first argument is an edict id. Shell completion offers the edicts in states.
func (c *cli) newEdictCmd(use string, help i18n.Phrase, args cobra.PositionalArgs, states []edict.State, run func(context.Context, court.View, []string) error) *cobra.Command {
	command := c.newCourtCmd(use, help, args, func(ctx context.Context, args []string) error {
		view, err := c.court.Records.Get(ctx, edict.ID(args[0]))
		if err != nil {
			return err
		}
		c.lang = cmp.Or(c.lang, view.Lang)
		return run(ctx, view, args[1:])
	})
	command.ValidArgsFunction = func(command *cobra.Command, args []string, _ string) (completions []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 && c.openCourt(command.Context()) == nil {
			page, _ := c.court.Records.List(command.Context(), court.Query{State: i18n.JoinList(i18n.English, states), OmitVerification: true})
			for _, view := range page.Edicts {
				completions = append(completions, cobra.CompletionWithDesc(string(view.ID), textutil.TruncateLine(view.Title, 60)))
			}
		}
		return completions, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

func (c *cli) openCourt(ctx context.Context) error {
	return c.openCourtWithOptions(ctx, HostOptions{OnHosting: func(_ func() string, resumed []edict.ID) {
		if len(resumed) > 0 {
			c.stderr().PrintPhrase(i18n.ResumingEdicts, c.formatIDs(resumed))
		}
	}})
}

func (c *cli) openCourtWithOptions(ctx context.Context, options HostOptions) error {
	lang := c.lang // copied, because OnNotice is called from another goroutine
	options.OnNotice = func(err error) {
		terminal.Printer{Output: c.options.Stderr}.PrintLine("starter: " + i18n.LocalizeError(err, lang))
	}
	settings, err := config.LoadForReading(c.getenv, agents.ValidateSettings) // tolerates an invalid file; operations that start work reject it
	if err != nil {
		return err
	}
	// Engine logs go to a file. Errors that affect an edict are also in its event log.
	logConfig := zap.NewProductionConfig()
	logConfig.Level, logConfig.OutputPaths = zap.NewAtomicLevelAt(zap.WarnLevel), []string{settings.Home.DataPath("starter.log")}
	if options.Log, err = logConfig.Build(); err != nil {
		return err
	}
	c.court, c.host, err = c.options.OpenCourt(ctx, settings, options)
	return err
}

func (c *cli) close() (err error) {
	if c.host != nil {
		err = c.host.Close(c.forceCtx, shutdownGracePeriod)
	}
	if c.closeDemo != nil {
		c.closeDemo()
	}
	return err
}

func (c *cli) localize(phrase i18n.Phrase, args ...any) string { return phrase.Format(c.lang, args...) }

func (c *cli) stdout() terminal.Printer {
	return terminal.Printer{Output: c.options.Stdout, Lang: c.lang, AgentName: c.getAgentName}
}

func (c *cli) stderr() terminal.Printer {
	return terminal.Printer{Output: c.options.Stderr, Lang: c.lang, AgentName: c.getAgentName}
}

// getProgressPrinter returns standard output in text mode, and standard error in JSON mode to keep the JSON valid.
func (c *cli) getProgressPrinter() terminal.Printer {
	if c.isJSONMode {
		return c.stderr()
	}
	return c.stdout()
}

func (c *cli) formatIDs(ids []edict.ID) string {
	const maxBytes = 500
	return textutil.Truncate(i18n.JoinList(c.lang, ids), maxBytes)
}

func (c *cli) getAgentName(id edict.AgentID) string {
	if name, ok := c.findMemberName(id); ok {
		return name
	}
	if c.roster == nil {
		_, c.roster, _ = c.court.Agents.LoadRosterForReading(cmp.Or(c.lang, i18n.English))
		if c.roster == nil {
			c.roster = &agents.Roster{Lang: c.lang} // invalid settings are reported by the operation that needs them
		}
	}
	return c.roster.DisplayName(id)
}

// printResult prints value as JSON if --json is set, and otherwise calls printText.
func (c *cli) printResult(value any, printText func(terminal.Printer)) error {
	if !c.isJSONMode {
		printText(c.stdout())
	}
	return c.printJSON(value)
}

// printJSON prints value if --json is set.
func (c *cli) printJSON(value any) error {
	if !c.isJSONMode {
		return nil
	}
	c.suppressJSONError = true
	encoder := json.NewEncoder(c.options.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func (c *cli) printError(err error) {
	text := i18n.LocalizeError(config.AnnotateDiskFull(c.getenv, err), c.lang)
	c.stderr().PrintLine("starter: " + text)
	// Honour --json even if the command line could not be parsed.
	c.isJSONMode = c.isJSONMode || !c.argsParsed && slices.Contains(c.options.Args, "--json")
	if !c.suppressJSONError {
		result := map[string]string{"error": strings.TrimSpace(text)}
		if unconfirmed, ok := errors.AsType[*court.UnconfirmedError](err); ok {
			result["id"] = string(unconfirmed.ID)
		}
		_ = c.printJSON(result)
	}
}
