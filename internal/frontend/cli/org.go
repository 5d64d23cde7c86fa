package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"sansheng/agents/org"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

func (c *cli) newOrgCmd() *cobra.Command {
	command := c.newCourtCmd("org", i18n.HelpOrg, cobra.NoArgs, c.listOrgs)
	command.Example = "  starter org found --id studio \"我想做一个 AI 互动短剧平台\"\n  starter org run studio \"第一集\""
	command.AddCommand(
		c.newFoundOrgCmd(), c.newRunOrgCmd(false), c.newRunOrgCmd(true), c.newAlignOrgCmd(), c.newWriteOrgSkillCmd(),
		c.newCourtCmd("list", i18n.HelpOrgList, cobra.NoArgs, c.listOrgs), c.newShowOrgCmd(), c.newOrgVersionsCmd(),
		c.newCourtCmd("skills", i18n.HelpOrgSkills, cobra.NoArgs, c.listSkillAgents),
		c.newCallOrgCmd(), c.newOrgReferenceCmd(), c.newRollBackOrgCmd(), c.newExportOrgCmd(), c.newImportOrgCmd(), c.newDissolveOrgCmd(),
	)
	return command
}

// newOrgScopedCmd returns a command whose first argument is an organisation.
func (c *cli) newOrgScopedCmd(use string, help i18n.Phrase, args cobra.PositionalArgs, run func(context.Context, edict.OrgID, []string) error) *cobra.Command {
	command := c.newCourtCmd(use, help, args, func(ctx context.Context, args []string) (err error) {
		if c.chart, err = c.court.Orgs.GetChart(ctx, edict.OrgID(args[0])); err != nil {
			return err
		}
		c.lang = cmp.Or(c.lang, c.chart.Lang)
		return run(ctx, c.chart.ID, args[1:])
	})
	command.ValidArgsFunction = func(command *cobra.Command, args []string, _ string) (completions []string, _ cobra.ShellCompDirective) {
		if len(args) > 0 || c.openCourt(command.Context()) != nil {
			return nil, cobra.ShellCompDirectiveDefault
		}
		ids, _ := c.court.Orgs.ListIDs(command.Context())
		return toStrings(ids), cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

// findMemberName returns the name of the Master or an organisation's agent. The edict that founds an organisation creates
// agents as it runs, so the chart is reloaded if it lacks id.
func (c *cli) findMemberName(id edict.AgentID) (string, bool) {
	orgID, member, ok := id.SplitMember()
	if ok && (c.chart == nil || c.chart.ID != orgID || c.chart.Get(member) == nil) {
		c.chart, _ = c.court.Orgs.GetChart(c.forceCtx, orgID) // on error the id is used as the name
	}
	return cmp.Or(c.chart, &org.Chart{}).GetAgentName(id, c.lang), ok || id == edict.Master
}

// orgEdictOptions holds the flags that an organisation's edicts share.
type orgEdictOptions struct {
	court.Request
	when, zone     string
	validateBudget func() error
}

func (c *cli) addOrgEdictFlags(command *cobra.Command, opts *orgEdictOptions) {
	opts.Request = court.Request{OutputParent: court.DefaultOutputParent, OnSessionOpened: c.printSessionOpened}
	opts.validateBudget = c.addBudgetFlags(command, &opts.Budget)
	c.addDeliveryFlags(command, &opts.Request)
}

func (c *cli) addScheduleFlags(command *cobra.Command, opts *orgEdictOptions) {
	command.Flags().StringVar(&opts.when, "at", "", c.localize(i18n.FlagScheduleAt))
	command.Flags().StringVar(&opts.zone, "zone", "", c.localize(i18n.FlagScheduleZone))
}

// completeRequest fills in the request from args.
func (opts *orgEdictOptions) completeRequest(c *cli, args []string) (err error) {
	opts.Text, err = c.readText(args)
	if opts.when == "" {
		opts.Route = c.court.Settings.Route() // a schedule uses the worker's route
	}
	return cmp.Or(err, opts.validateBudget())
}

func (c *cli) newFoundOrgCmd() *cobra.Command {
	var opts orgEdictOptions
	var founding court.FoundOrgRequest
	command := c.newCourtCmd("found INTENT|-", i18n.HelpOrgFound, cobra.ArbitraryArgs, func(ctx context.Context, args []string) error {
		if err := opts.completeRequest(c, args); err != nil {
			return err
		}
		c.lang = cmp.Or(c.lang, i18n.DetectLanguage(opts.Text))
		founding.Request = opts.Request
		view, err := c.court.Orgs.Found(ctx, founding)
		if err != nil {
			return err
		}
		return c.followIssuedEdict(ctx, view, opts.Request)
	})
	c.addOrgEdictFlags(command, &opts)
	flags := command.Flags()
	flags.StringVar((*string)(&founding.Org), "id", "", c.localize(i18n.FlagOrgID))
	flags.StringArrayVar(&opts.Files, "file", nil, c.localize(i18n.FlagOrgFile))
	flags.StringVar(&founding.AlignSchedule, "align", court.AlignWeekly, c.localize(i18n.FlagOrgAlign))
	flags.StringVar(&founding.Zone, "zone", "", c.localize(i18n.FlagScheduleZone))
	return command
}

func (c *cli) newRunOrgCmd(isRerun bool) *cobra.Command {
	var opts orgEdictOptions
	var setFlagValues []string
	run := court.OrgRunRequest{Rerun: isRerun, Inputs: map[edict.StepID]string{}}
	use, help := "run ORG [TEXT|-]", i18n.HelpOrgRun
	if isRerun {
		use, help = "rerun ORG [TEXT|-]", i18n.HelpOrgRerun
	}
	command := c.newOrgScopedCmd(use, help, cobra.MinimumNArgs(1), func(ctx context.Context, id edict.OrgID, args []string) error {
		inputs, err := parsePairs("--set", setFlagValues)
		if err := cmp.Or(err, opts.completeRequest(c, args)); err != nil {
			return err
		}
		for stage, text := range inputs {
			run.Inputs[edict.StepID(stage)] = text
		}
		if opts.when != "" {
			return c.printSchedule(c.court.Orgs.AddSchedule(ctx, court.Job{Kind: court.OrgRunJob, Org: id, Edict: opts.Request, Inputs: run.Inputs}, opts.when, opts.zone))
		}
		run.Org, run.Request = id, opts.Request
		view, err := c.court.Orgs.Run(ctx, run)
		if err != nil {
			return err
		}
		return c.followIssuedEdict(ctx, view, opts.Request)
	})
	c.addOrgEdictFlags(command, &opts)
	flags := command.Flags()
	flags.StringArrayVar(&setFlagValues, "set", nil, c.localize(i18n.FlagOrgSet))
	flags.StringArrayVar(&opts.Files, "file", nil, c.localize(i18n.FlagFile))
	flags.BoolVar(&opts.AllowNet, "allow-net", false, c.localize(i18n.FlagAllowNet))
	flags.StringVar((*string)(&opts.ID), "id", "", c.localize(i18n.FlagID))
	if isRerun {
		flags.StringVar((*string)(&run.RerunOf), "of", "", c.localize(i18n.FlagOrgOf))
	} else {
		c.addScheduleFlags(command, &opts)
	}
	return command
}

func (c *cli) newAlignOrgCmd() *cobra.Command {
	var opts orgEdictOptions
	command := c.newOrgScopedCmd("align ORG [TEXT|-]", i18n.HelpOrgAlign, cobra.MinimumNArgs(1), func(ctx context.Context, id edict.OrgID, args []string) error {
		if err := opts.completeRequest(c, args); err != nil {
			return err
		}
		if opts.when != "" {
			return c.printSchedule(c.court.Orgs.AddSchedule(ctx, court.Job{Kind: court.OrgAlignJob, Org: id, Edict: opts.Request}, opts.when, opts.zone))
		}
		view, err := c.court.Orgs.Align(ctx, id, opts.Request)
		if err != nil {
			return err
		}
		return c.followIssuedEdict(ctx, view, opts.Request)
	})
	c.addOrgEdictFlags(command, &opts)
	c.addScheduleFlags(command, &opts)
	return command
}

func (c *cli) newWriteOrgSkillCmd() *cobra.Command {
	var opts orgEdictOptions
	command := c.newOrgScopedCmd("write-skill ORG TEXT|-", i18n.HelpOrgWriteSkill, cobra.MinimumNArgs(1), func(ctx context.Context, id edict.OrgID, args []string) error {
		if err := opts.completeRequest(c, args); err != nil {
			return err
		}
		view, err := c.court.Orgs.WriteSkill(ctx, id, opts.Request)
		if err != nil {
			return err
		}
		return c.followIssuedEdict(ctx, view, opts.Request)
	})
	c.addOrgEdictFlags(command, &opts)
	return command
}

func (c *cli) listOrgs(ctx context.Context, _ []string) error {
	list, err := c.court.Orgs.List(ctx)
	if err != nil {
		return err
	}
	return c.printResult(list, func(p terminal.Printer) { p.PrintOrgs(list) })
}

func (c *cli) newShowOrgCmd() *cobra.Command {
	var version int
	command := c.newOrgScopedCmd("show ORG", i18n.HelpOrgShow, cobra.ExactArgs(1), func(ctx context.Context, id edict.OrgID, _ []string) error {
		view, err := c.court.Orgs.Get(ctx, id, version)
		if err != nil {
			return err
		}
		return c.printResult(view, func(p terminal.Printer) { p.PrintOrg(view) })
	})
	command.Flags().IntVar(&version, "version", 0, c.localize(i18n.FlagOrgVersion))
	return command
}

func (c *cli) newOrgVersionsCmd() *cobra.Command {
	return c.newOrgScopedCmd("versions ORG", i18n.HelpOrgVersions, cobra.ExactArgs(1), func(ctx context.Context, id edict.OrgID, _ []string) error {
		history, err := c.court.Orgs.GetHistory(ctx, id)
		if err != nil {
			return err
		}
		return c.printResult(history, func(p terminal.Printer) { p.PrintVersions(history.Versions) })
	})
}

func (c *cli) listSkillAgents(ctx context.Context, _ []string) error {
	list, err := c.court.Skills.ListSkillAgents(ctx)
	if err != nil {
		return err
	}
	return c.printResult(list, func(p terminal.Printer) { p.PrintSkillAgents(list) })
}
