package cli

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

func (c *cli) newBriefingCmd() *cobra.Command {
	command := c.newCourtCmd("brief", i18n.HelpBriefing, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		briefing, err := c.court.Briefings.Create(ctx, c.lang)
		if err != nil {
			return err
		}
		return c.printBriefing(briefing)
	})
	command.AddCommand(c.newListBriefingsCmd(), c.newShowBriefingCmd())
	return command
}

func (c *cli) printBriefing(briefing court.Briefing) error {
	return c.printResult(briefing, func(p terminal.Printer) { p.PrintLine(briefing.Text) })
}

func (c *cli) newListBriefingsCmd() *cobra.Command {
	var query court.BriefingQuery
	command := c.newCourtCmd("list", i18n.HelpBriefingList, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		briefings, err := c.court.Briefings.List(ctx, query)
		if err != nil {
			return err
		}
		return c.printResult(map[string]any{"briefs": briefings}, func(p terminal.Printer) {
			var rows [][]string
			for _, b := range briefings {
				rows = append(rows, []string{strconv.FormatInt(b.Seq, 10), b.CreatedAt.Local().Format(time.DateTime), c.localize(i18n.BriefingCounts, b.ItemCount, b.EdictCount, len(b.FailedFeeds))})
			}
			p.PrintList(i18n.NoBriefings, nil, rows)
		})
	})
	command.Flags().IntVar(&query.Limit, "limit", court.PageSize, c.localize(i18n.FlagLimit))
	return command
}

func (c *cli) newShowBriefingCmd() *cobra.Command {
	return c.newCourtCmd("show [NUMBER]", i18n.HelpBriefingShow, cobra.MaximumNArgs(1), func(ctx context.Context, args []string) error {
		var seq *int64
		if len(args) == 1 {
			number, _ := strconv.ParseInt(args[0], 10, 64) // an invalid number gives 0, which matches no briefing
			seq = &number
		}
		briefing, err := c.court.Briefings.Get(ctx, seq)
		if err != nil {
			return err
		}
		return c.printBriefing(briefing)
	})
}

func (c *cli) newAdjournCmd() *cobra.Command {
	command := c.newCourtCmd("adjourn", i18n.HelpAdjourn, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		report, err := c.court.Sessions.Adjourn(ctx, c.lang)
		if err != nil {
			return err
		}
		c.lang = report.Lang
		if err := c.printResult(report, func(p terminal.Printer) { p.PrintLine(report.Text) }); err != nil {
			return err
		}
		if report.DiaryError != "" {
			return errors.New(report.DiaryError)
		}
		c.stderr().PrintPhrase(i18n.DiaryWritten, report.DiaryPath)
		return nil
	})
	command.Aliases = []string{"退朝", "tuichao"}
	return command
}
