package cli

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

func (c *cli) newShowCmd() *cobra.Command {
	return c.newEdictCmd("show ID", i18n.HelpShow, cobra.ExactArgs(1), nil, func(_ context.Context, view court.View, _ []string) error {
		return c.printResult(view, func(p terminal.Printer) {
			p.PrintEdict(view)
			printSpending(p, view.UsageBreakdown)
		})
	})
}

func printSpending(p terminal.Printer, spending []store.UsageRow) {
	var rows [][]string
	for _, s := range spending {
		rows = append(rows, append([]string{p.AgentName(s.Agent), strings.TrimSpace(string(s.Stage) + " " + string(s.Step)), s.Model}, documents.FormatUsage(s.Usage, p.Lang)...))
	}
	if rows != nil {
		p.PrintLine("")
		p.PrintTable(append([]i18n.Phrase{i18n.ColAgent, i18n.ColStep, i18n.ColModel}, documents.UsageColumns...), rows)
	}
}

func (c *cli) newListCmd() *cobra.Command {
	var query court.Query
	command := c.newCourtCmd("list", i18n.HelpList, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		page, err := c.court.Records.List(ctx, query)
		if err != nil {
			return err
		}
		return c.printResult(page, func(p terminal.Printer) {
			var rows [][]string
			for _, view := range page.Edicts {
				rows = append(rows, []string{
					string(view.ID), c.localize(view.State.Name()), view.IssuedAt.Local().Format("2006-01-02 15:04"), strconv.Itoa(view.Usage.Calls), textutil.TruncateLine(view.Title, 100),
				})
			}
			p.PrintList(i18n.NoEdicts, []i18n.Phrase{i18n.ColID, i18n.ColState, i18n.ColTime, i18n.ColCalls, i18n.ColTitle}, rows)
			if page.NextCursor != "" {
				c.stderr().PrintPhrase(i18n.HintMore, page.NextCursor)
			}
		})
	})
	flags := command.Flags()
	flags.StringVar(&query.State, "state", "", c.localize(i18n.FlagState))
	flags.StringVar(&query.Search, "search", "", c.localize(i18n.FlagSearch))
	flags.IntVar(&query.Limit, "limit", court.PageSize, c.localize(i18n.FlagLimit))
	flags.StringVar(&query.Cursor, "cursor", "", c.localize(i18n.FlagCursor))
	registerFlagCompletion(command, "state", edict.States)
	return command
}

func (c *cli) newLogCmd() *cobra.Command {
	return c.newEdictCmd("log ID", i18n.HelpLog, cobra.ExactArgs(1), nil, func(ctx context.Context, view court.View, _ []string) error {
		events, err := c.court.Records.ListEvents(ctx, view.ID, 0)
		if err != nil {
			return err
		}
		return c.printResult(map[string]any{"events": events}, func(p terminal.Printer) { p.NewLineProgress().Update(view, events) })
	})
}

func (c *cli) newExportCmd() *cobra.Command {
	var outputDir string
	command := c.newEdictCmd("export ID --out DIR", i18n.HelpExport, cobra.ExactArgs(1), nil, func(ctx context.Context, view court.View, _ []string) error {
		dir, err := filepath.Abs(outputDir)
		if outputDir == "" {
			dir, err = c.court.Artifacts.ChooseOutputDirectory(ctx, &view.Record, court.DefaultOutputParent)
		}
		if err != nil {
			return err
		}
		exportResult, err := c.court.Artifacts.Export(ctx, view.ID, dir, true)
		if err != nil {
			return err
		}
		view.ExportResult, view.LastDelivery = &exportResult, store.DeliveryStatus{Directory: dir}
		return c.printResult(view, func(p terminal.Printer) { p.PrintEdict(view) })
	})
	command.Flags().StringVar(&outputDir, "out", "", c.localize(i18n.FlagOut))
	return command
}
