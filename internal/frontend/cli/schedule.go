package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sansheng/internal/court"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// runTimeLayout formats a schedule's times, with their zone.
const runTimeLayout = "2006-01-02 15:04:05 MST"

func (c *cli) newScheduleCmd() *cobra.Command {
	setPaused := func(paused bool) runFunc {
		return func(ctx context.Context, args []string) error {
			return c.printSchedule(c.court.Schedules.SetPaused(ctx, args[0], paused))
		}
	}
	command := c.newCourtCmd("schedule", i18n.HelpSchedule, cobra.NoArgs, c.listSchedules)
	command.AddCommand(
		c.newCourtCmd("list", i18n.HelpScheduleList, cobra.NoArgs, c.listSchedules),
		c.newAddScheduleCmd(),
		c.newEditScheduleCmd(),
		c.newCourtCmd("show NAME", i18n.HelpScheduleShow, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			return c.printSchedule(c.court.Schedules.Get(ctx, args[0]))
		}),
		c.newCourtCmd("pause NAME", i18n.HelpSchedulePause, cobra.ExactArgs(1), setPaused(true)),
		c.newCourtCmd("resume NAME", i18n.HelpScheduleResume, cobra.ExactArgs(1), setPaused(false)),
		c.newRunScheduleCmd(),
		c.newCourtCmd("delete NAME", i18n.HelpScheduleDelete, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			if err := c.court.Schedules.Delete(ctx, args[0]); err != nil {
				return err
			}
			return c.printResult(map[string]string{"deleted": args[0]}, func(p terminal.Printer) { p.PrintPhrase(i18n.ScheduleDeleted, args[0]) })
		}),
	)
	return command
}

func (c *cli) newAddScheduleCmd() *cobra.Command {
	var (
		schedule        court.Schedule
		request         court.Request
		isBriefing      bool
		completeRequest func(args []string) error
		command         *cobra.Command
	)
	command = c.newCourtCmd("add NAME --at WHEN [TEXT|-]", i18n.HelpScheduleAdd, cobra.MinimumNArgs(1), func(ctx context.Context, args []string) (err error) {
		if isBriefing {
			c.lang = cmp.Or(c.lang, i18n.DetectLanguage(schedule.When))
			err = validateBriefingArgs(command, args[1:])
			schedule.Job = court.Job{Kind: court.BriefingJob}
		} else {
			err = completeRequest(args[1:])
			request.OutputParent = cmp.Or(request.OutputParent, court.DefaultOutputParent)
			schedule.Job = court.Job{Kind: court.EdictJob, Edict: request}
		}
		if err != nil {
			return err
		}
		schedule.Name, schedule.Job.Lang = args[0], c.lang
		return c.printSchedule(c.court.Schedules.Add(ctx, schedule))
	})
	completeRequest = c.addEdictFlags(command, &request)
	flags := command.Flags()
	flags.StringVar(&schedule.When, "at", "", c.localize(i18n.FlagScheduleAt))
	flags.StringVar(&schedule.Zone, "zone", "", c.localize(i18n.FlagScheduleZone))
	flags.BoolVar(&isBriefing, "brief", false, c.localize(i18n.FlagScheduleBriefing))
	flags.StringVar(&request.OutputParent, "out", "", c.localize(i18n.FlagScheduleOut))
	return command
}

// validateBriefingArgs rejects the arguments and flags that a scheduled briefing would silently ignore.
func validateBriefingArgs(command *cobra.Command, text []string) error {
	hasUnusedInput := len(text) > 0
	command.Flags().Visit(func(flag *pflag.Flag) {
		hasUnusedInput = hasUnusedInput || !slices.Contains([]string{"at", "zone", "brief", "json"}, flag.Name)
	})
	if hasUnusedInput {
		return i18n.BriefingTakesNoEdict.Invalid()
	}
	return nil
}

func (c *cli) newRunScheduleCmd() *cobra.Command {
	var detach bool
	command := c.newCourtCmd("run NAME", i18n.HelpScheduleRun, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		run, err := c.court.Schedules.Run(ctx, args[0], detach)
		if err != nil {
			return err
		}
		if run.Edict == "" {
			return c.printResult(run, func(p terminal.Printer) { p.PrintLine(run.Text) })
		}
		view, err := c.court.Records.Get(ctx, run.Edict)
		if err != nil {
			return err
		}
		c.lang = cmp.Or(c.lang, view.Lang)
		return c.followEdict(ctx, view, followOptions{detach: detach, pauseOnInterrupt: true})
	})
	command.Flags().BoolVar(&detach, "detach", false, c.localize(i18n.FlagDetach))
	return command
}

func (c *cli) listSchedules(ctx context.Context, _ []string) error {
	views, err := c.court.Schedules.List(ctx)
	if err != nil {
		return err
	}
	return c.printResult(map[string]any{"schedules": views}, func(p terminal.Printer) {
		var rows [][]string
		for _, view := range views {
			lastOutcome := "-"
			if len(view.Runs) > 0 {
				lastOutcome = textutil.TruncateLine(c.formatRunOutcome(view.Runs[0]), 60)
			}
			rows = append(rows, []string{view.Name, view.When, c.formatNextRuns(view)[0], lastOutcome, textutil.TruncateLine(c.formatJob(view.Job), 60)})
		}
		p.PrintList(i18n.NoSchedules, []i18n.Phrase{i18n.ColScheduleName, i18n.ColScheduleWhen, i18n.ColScheduleNext, i18n.ColScheduleLast, i18n.ColScheduleJob}, rows)
		if len(views) > 0 && !views[0].HasWorker {
			c.stderr().PrintPhrase(i18n.ScheduleNoWorker)
		}
	})
}

func (c *cli) printSchedule(view court.ScheduleView, err error) error {
	if err != nil {
		return err
	}
	c.lang = cmp.Or(c.lang, view.Job.Lang)
	if !view.HasWorker && !view.Paused {
		defer c.stderr().PrintPhrase(i18n.ScheduleNoWorker)
	}
	return c.printResult(view, func(p terminal.Printer) {
		p.PrintLine(view.Name + " · " + view.When + " · " + view.Zone + "\n" + textutil.TruncateLine(c.formatJob(view.Job), 300))
		printRequirements(p, view.Job.Edict.Checks, view.Job.Edict.ProtectedGlobs, view.Job.Edict.CandidateCount)
		p.PrintPhrase(i18n.WithReason, i18n.ColScheduleNext, i18n.JoinList(c.lang, c.formatNextRuns(view)))
		var rows [][]string
		for _, run := range view.Runs {
			outcome := c.formatRunOutcome(run)
			if run.Edict != "" && run.RedraftReason != "" {
				outcome += " · " + c.localize(i18n.PlanRedrafted, run.RedraftReason)
			}
			rows = append(rows, []string{run.DueAt.Local().Format(runTimeLayout), string(run.Edict), outcome})
		}
		if rows != nil {
			p.PrintTable([]i18n.Phrase{i18n.ColTime, i18n.ColID, i18n.ColState}, rows)
		}
	})
}

// formatNextRuns returns the next run times. If there are none, it returns view.Problem or the label "paused".
func (c *cli) formatNextRuns(view court.ScheduleView) (times []string) {
	if view.Problem != "" {
		return []string{view.Problem}
	}
	for _, next := range view.NextRunTimes {
		times = append(times, next.Format(runTimeLayout))
	}
	if times == nil {
		return []string{c.localize(i18n.StatePaused)}
	}
	return times
}

func (c *cli) formatRunOutcome(run court.ScheduleRun) string {
	return cmp.Or(run.Problem, c.localize(run.State.Name()), c.localize(i18n.StateDone))
}

func (c *cli) formatJob(job court.Job) string {
	switch {
	case job.Kind == court.BriefingJob:
		return c.localize(i18n.ScheduledBriefing)
	case job.Kind == court.OrgRunJob:
		return c.localize(i18n.OrgScheduledRun, job.Org)
	case job.Kind == court.OrgAlignJob:
		return c.localize(i18n.OrgScheduledAlign, job.Org)
	case job.Edict.Template != "":
		return c.localize(i18n.ScheduledTemplate, job.Edict.Template)
	}
	return cmp.Or(job.Edict.Text, string(job.Kind))
}
