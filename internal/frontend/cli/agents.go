package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/mcpserver"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

func (c *cli) newAgentsCmd() *cobra.Command {
	listAgents := func(_ context.Context, _ []string) error {
		views, err := c.court.Agents.List(cmp.Or(c.lang, i18n.English))
		if err != nil {
			return err
		}
		return c.printResult(map[string]any{"agents": views}, func(p terminal.Printer) {
			var rows [][]string
			for _, view := range views {
				rows = append(rows, []string{string(view.ID), view.Name, c.formatModel(view), textutil.TruncateLine(view.Duty, 200)})
			}
			p.PrintTable([]i18n.Phrase{i18n.ColID, i18n.ColName, i18n.ColModel, i18n.ColDuty}, rows)
		})
	}
	command := c.newCourtCmd("agents", i18n.HelpAgents, cobra.NoArgs, listAgents)
	command.AddCommand(c.newCourtCmd("list", i18n.HelpAgents, cobra.NoArgs, listAgents), c.newShowAgentCmd(), c.newSetModelCmd(), c.newMemoryCmd())
	return command
}

func (c *cli) formatModel(view court.AgentView) string {
	return view.Provider + "/" + cmp.Or(view.Model, c.localize(i18n.DefaultModel))
}

func (c *cli) newShowAgentCmd() *cobra.Command {
	return c.newCourtCmd("show AGENT", i18n.HelpAgent, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		c.lang = cmp.Or(c.lang, i18n.DetectLanguage(args[0]))
		view, err := c.court.Agents.Get(ctx, edict.AgentID(args[0]), c.lang)
		if err != nil {
			return err
		}
		return c.printResult(view, func(p terminal.Printer) {
			formatList := func(items []string) string { return cmp.Or(strings.Join(items, ", "), c.localize(i18n.Nothing)) }
			p.PrintLine(string(view.ID) + " · " + view.Name + " · " + view.Duty + "\n")
			p.PrintTable(nil, [][]string{
				{c.localize(i18n.ColModel), c.formatModel(view)},
				{c.localize(i18n.ColFallbacks), formatList(view.Fallbacks)},
				{c.localize(i18n.ColTools), formatList(append(view.Tools, view.MCP...))},
				{c.localize(i18n.ColSkills), formatList(view.Skills)},
				{c.localize(i18n.ColMayAddress), formatList(toStrings(view.AllowedRecipients))},
			})
			p.PrintLine("\n" + view.Persona)
			printSpending(p, view.UsageBreakdown)
		})
	})
}

func (c *cli) newSetModelCmd() *cobra.Command {
	var command *cobra.Command
	var providerFlag string
	command = c.newCourtCmd("set-model AGENT MODEL", i18n.HelpSetModel, cobra.ExactArgs(2), func(ctx context.Context, args []string) error {
		var provider *string
		if command.Flags().Changed("provider") {
			provider = &providerFlag
		}
		c.lang = cmp.Or(c.lang, i18n.DetectLanguage(args[0]))
		view, err := c.court.Agents.SetModel(ctx, edict.AgentID(args[0]), provider, args[1], c.lang)
		if err != nil {
			return err
		}
		return c.printResult(view, func(p terminal.Printer) { p.PrintPhrase(i18n.WithReason, view.Name, c.formatModel(view)) })
	})
	command.Flags().StringVar(&providerFlag, "provider", "", c.localize(i18n.FlagProvider))
	return command
}

func (c *cli) newMCPCmd() *cobra.Command {
	return c.newCourtCmd("mcp", i18n.HelpServeMCP, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		c.suppressJSONError = true // standard output carries the MCP protocol, so errors must not be written there
		return mcpserver.ServeStdio(ctx, c.court, c.options.Stdin, c.options.Stdout)
	})
}
