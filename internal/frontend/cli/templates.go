package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/court/templates"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

func (c *cli) newTemplatesCmd() *cobra.Command {
	command := c.newCourtCmd("templates", i18n.HelpTemplates, cobra.NoArgs, c.listTemplates)
	showCmd := c.newCourtCmd("show NAME", i18n.HelpTemplateShow, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		view, err := c.court.Templates.Get(ctx, args[0], c.lang)
		if err != nil {
			return err
		}
		return c.printResult(view, func(p terminal.Printer) { c.printTemplate(p, view) })
	})
	showCmd.ValidArgsFunction = c.completeTemplate
	command.AddCommand(c.newCourtCmd("list", i18n.HelpTemplates, cobra.NoArgs, c.listTemplates), showCmd, c.newSaveTemplateCmd())
	return command
}

func (c *cli) listTemplates(ctx context.Context, _ []string) error {
	views, err := c.court.Templates.List(ctx, c.lang)
	if err != nil {
		return err
	}
	return c.printResult(map[string]any{"templates": views}, func(p terminal.Printer) {
		var rows [][]string
		for _, view := range views {
			if view.Problem != "" {
				c.stderr().PrintLine(view.Problem)
				continue
			}
			var params []string
			for _, param := range view.Params {
				params = append(params, formatParamName(param))
			}
			rows = append(rows, []string{view.Name, textutil.TruncateLine(view.Title, 60), strings.Join(params, " "), c.formatEstimate(view.Estimate)})
		}
		p.PrintTable([]i18n.Phrase{i18n.ColTemplate, i18n.ColTitle, i18n.ColParameters, i18n.ColEstimate}, rows)
		c.stderr().PrintPhrase(i18n.TemplateHint, "NAME --set KEY=VALUE")
	})
}

func formatParamName(param templates.Param) string {
	if param.Required() {
		return param.Name + "*"
	}
	return param.Name
}

func (c *cli) formatEstimate(estimate *court.Estimate) string {
	if estimate == nil {
		return "-"
	}
	cost := ""
	if estimate.Cost != nil {
		cost = c.localize(i18n.EstimatedCost, *estimate.Cost)
	}
	return c.localize(i18n.TemplateEstimate, time.Duration(estimate.Seconds)*time.Second, estimate.Calls, estimate.Tokens, cost, estimate.RunCount)
}

func (c *cli) printTemplate(p terminal.Printer, view court.TemplateView) {
	p.PrintLine(strings.TrimSpace(view.Name+" · "+view.Title+"\n"+view.Description) + "\n")
	var rows [][]string
	example := view.Name
	for _, param := range view.Params {
		rows = append(rows, []string{formatParamName(param), param.Label, cmp.Or(strings.Join(param.Options, " | "), string(param.Type)), param.Default})
		if param.Required() {
			example += " --set " + param.Name + "=…"
		}
	}
	if rows != nil {
		p.PrintTable([]i18n.Phrase{i18n.ColParameters, i18n.ColParameterLabel, i18n.ColParameterType, i18n.ColDefault}, rows)
		p.PrintLine("")
	}
	p.PrintLine(view.Text + "\n")
	printRequirements(p, view.Checks, view.ProtectedGlobs, view.CandidateCount)
	if view.Estimate != nil {
		p.PrintPhrase(i18n.WithReason, i18n.ColEstimate, c.formatEstimate(view.Estimate))
	}
	p.PrintPhrase(i18n.TemplateHint, example)
}

func (c *cli) newSaveTemplateCmd() *cobra.Command {
	var pairs []string
	command := c.newEdictCmd("save ID NAME", i18n.HelpTemplateSave, cobra.ExactArgs(2), edict.EndStates, func(ctx context.Context, source court.View, args []string) error {
		placeholders, err := parsePairs("--param", pairs)
		if err != nil {
			return err
		}
		view, err := c.court.Templates.Save(ctx, court.SaveTemplateRequest{Edict: source.ID, Name: args[0], Placeholders: placeholders})
		if err != nil {
			return err
		}
		return c.printResult(view, func(p terminal.Printer) {
			p.PrintPhrase(i18n.TemplateSaved, view.Path)
			p.PrintPhrase(i18n.TemplateHint, view.Name)
		})
	})
	command.Flags().StringArrayVar(&pairs, "param", nil, c.localize(i18n.FlagTemplatePlaceholder))
	return command
}

func (c *cli) completeTemplate(command *cobra.Command, _ []string, _ string) (completions []string, _ cobra.ShellCompDirective) {
	if c.openCourt(command.Context()) == nil {
		views, _ := c.court.Templates.List(command.Context(), c.lang)
		for _, view := range views {
			completions = append(completions, cobra.CompletionWithDesc(view.Name, textutil.TruncateLine(view.Title, 60)))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}
