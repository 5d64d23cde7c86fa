package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

func (c *cli) newPauseCmd() *cobra.Command {
	return c.newHaltCmd(edict.Pause, i18n.HelpPause, edict.WorkingStates)
}

func (c *cli) newCancelCmd() *cobra.Command {
	return c.newHaltCmd(edict.Cancel, i18n.HelpCancel, slices.Concat(edict.WorkingStates, edict.WaitingStates))
}

func (c *cli) newHaltCmd(verb edict.Verb, help i18n.Phrase, states []edict.State) *cobra.Command {
	return c.newEdictCmd(string(verb)+" ID [REASON]", help, cobra.MinimumNArgs(1), states, func(ctx context.Context, view court.View, reasonWords []string) error {
		view, err := c.court.Edicts.SendOrder(ctx, view.ID, edict.Order{Verb: verb, Reason: strings.Join(reasonWords, " ")}, false)
		if err != nil {
			return err
		}
		return c.printResult(view, func(p terminal.Printer) {
			p.PrintHeadline(view)
			p.PrintHint(view)
		})
	})
}

func (c *cli) newSteerCmd() *cobra.Command {
	states := slices.Concat(edict.WorkingStates, edict.WaitingStates)
	return c.newEdictCmd("steer ID TEXT|-", i18n.HelpSteer, cobra.MinimumNArgs(2), states, func(ctx context.Context, view court.View, args []string) error {
		text, err := c.readText(args)
		if err != nil {
			return err
		}
		view, err = c.court.Edicts.SendOrder(ctx, view.ID, edict.Order{Verb: edict.Steer, Text: text}, false)
		if err != nil {
			return err
		}
		return c.printResult(view, func(p terminal.Printer) {
			p.PrintHeadline(view)
			p.PrintLine(view.State.DescribeSteering().Format(p.Lang))
			p.PrintHint(view)
		})
	})
}

// newContinueCmd returns a command that restarts an edict's work with continueEdict, and then follows it.
func (c *cli) newContinueCmd(use string, help i18n.Phrase, args cobra.PositionalArgs, states []edict.State,
	continueEdict func(ctx context.Context, id edict.ID, args []string, detach bool) (court.View, error),
) *cobra.Command {
	opts := followOptions{pauseOnInterrupt: true}
	command := c.newEdictCmd(use, help, args, states, func(ctx context.Context, view court.View, args []string) error {
		events, err := c.court.Records.ListEvents(ctx, view.ID, 0)
		if len(events) > 0 {
			opts.afterSeq = events[len(events)-1].Seq
		}
		if err == nil { // Ctrl-C must not abort this order, so that the pause from handleInterrupt arrives after it
			view, err = continueEdict(context.WithoutCancel(ctx), view.ID, args, opts.detach)
		}
		if err != nil {
			return err
		}
		return c.followEdict(ctx, view, opts)
	})
	command.Flags().BoolVar(&opts.detach, "detach", false, c.localize(i18n.FlagDetach))
	return command
}

func (c *cli) newResumeCmd() *cobra.Command {
	order := edict.Order{Verb: edict.Resume}
	var validateBudget func() error
	command := c.newContinueCmd("resume ID", i18n.HelpResume, cobra.ExactArgs(1), []edict.State{edict.Paused, edict.Blocked},
		func(ctx context.Context, id edict.ID, _ []string, detach bool) (court.View, error) {
			if err := validateBudget(); err != nil {
				return court.View{}, err
			}
			var err error
			if order.Amendment, err = c.readText([]string{order.Amendment}); err != nil { // "-" reads standard input, for a text too long for an argument
				return court.View{}, err
			}
			return c.court.Edicts.SendOrder(ctx, id, order, detach)
		})
	command.Flags().StringVar(&order.Amendment, "amend", "", c.localize(i18n.FlagAmend))
	command.Flags().StringVar((*string)(&order.PauseAfterStage), "until", "", c.localize(i18n.FlagUntil))
	command.Flags().BoolVar(&order.AllowNet, "allow-net", false, c.localize(i18n.FlagAllowNet))
	validateBudget = c.addBudgetFlags(command, &order.Budget)
	return command
}

func (c *cli) newRuleCmd() *cobra.Command {
	command := c.newContinueCmd("rule ID approve|redraft|answer|abandon [TEXT]", i18n.HelpRule, cobra.MinimumNArgs(2), []edict.State{edict.AwaitingRuling},
		func(ctx context.Context, id edict.ID, args []string, detach bool) (court.View, error) {
			order := edict.Order{Verb: edict.SubmitRuling, Ruling: edict.Ruling(strings.ToLower(args[0]))}
			if !slices.Contains(edict.Rulings, order.Ruling) {
				return court.View{}, i18n.WrongRuling.Invalid(args[0], id, i18n.JoinList(i18n.English, edict.Rulings))
			}
			var err error
			if order.Text, err = c.readText(args[1:]); err != nil {
				return court.View{}, err
			}
			return c.court.Edicts.SendOrder(ctx, id, order, detach)
		})
	completeEdictID := command.ValidArgsFunction
	command.ValidArgsFunction = func(command *cobra.Command, args []string, toComplete string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 1 {
			return toStrings(edict.Rulings), cobra.ShellCompDirectiveNoFileComp
		}
		return completeEdictID(command, args, toComplete)
	}
	return command
}

func (c *cli) newRetryCmd() *cobra.Command {
	var options court.RetryOptions
	var validateBudget func() error
	command := c.newContinueCmd("retry ID", i18n.HelpRetry, cobra.ExactArgs(1), []edict.State{edict.Incomplete, edict.Cancelled},
		func(ctx context.Context, id edict.ID, _ []string, detach bool) (court.View, error) {
			if err := validateBudget(); err != nil {
				return court.View{}, err
			}
			return c.court.Edicts.Retry(ctx, id, options, detach)
		})
	command.Flags().BoolVar(&options.AllowNet, "allow-net", false, c.localize(i18n.FlagAllowNet))
	validateBudget = c.addBudgetFlags(command, &options.Budget)
	return command
}
