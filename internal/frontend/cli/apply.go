package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace/repo"
)

func (c *cli) newDiffCmd() *cobra.Command {
	return c.newEdictCmd("diff ID", i18n.HelpDiff, cobra.ExactArgs(1), nil, func(ctx context.Context, view court.View, _ []string) error {
		diff, err := c.court.Repositories.GetDiff(ctx, view.ID)
		switch {
		case err != nil:
			return err
		case c.isJSONMode:
			return c.printJSON(diff)
		case diff.Patch == "":
			c.stderr().PrintPhrase(i18n.NoRepoChanges, view.ID)
		case isTerminal(c.options.Stdout):
			diff.Patch = repo.FormatPatchForDisplay(diff.Patch)
		}
		_, err = io.WriteString(c.options.Stdout, diff.Patch)
		return err
	})
}

func (c *cli) newApplyCmd() *cobra.Command {
	var command *cobra.Command
	var branchName string
	var options court.ApplyOptions
	states := slices.Concat(edict.EndStates, edict.WaitingStates)
	command = c.newEdictCmd("apply ID [--branch NAME]", i18n.HelpApply, cobra.ExactArgs(1), states, func(ctx context.Context, view court.View, _ []string) error {
		options.Lang = c.lang
		if command.Flags().Changed("branch") { // an empty name is an error, and must not select the working tree
			options.Branch = &branchName
		}
		result, err := c.court.Repositories.Apply(ctx, view.ID, options)
		if i18n.ApplyNeedsForce.Is(err) && c.isInteractive() {
			if !c.confirmApply(ctx, view) {
				return i18n.ApplyDeclined.Err()
			}
			options.Force = true
			result, err = c.court.Repositories.Apply(ctx, view.ID, options)
		}
		if err != nil {
			return err
		}
		return c.printResult(result, func(p terminal.Printer) {
			var rows [][]string
			for _, file := range result.Files {
				rows = append(rows, []string{c.localize(i18n.FileStatusLabels[string(file.Status)]), file.Path})
			}
			if len(rows) > 0 {
				p.PrintTable(nil, rows)
			}
			p.PrintLine(result.Message)
		})
	})
	command.Flags().StringVar(&branchName, "branch", "", c.localize(i18n.FlagBranch))
	command.Flags().BoolVar(&options.Force, "force", false, c.localize(i18n.FlagApplyForce))
	return command
}

// confirmApply asks whether to apply an edict that is not done. The default answer is no.
func (c *cli) confirmApply(ctx context.Context, view court.View) bool {
	c.stderr().PrintPhrase(i18n.ApplyNotDone, view.ID, view.State.Name())
	answer := c.stderr().PromptLine(ctx, c.input, i18n.ApplyConfirmPrompt)
	return slices.Contains([]string{"y", "yes", "是", "好"}, strings.ToLower(answer))
}
