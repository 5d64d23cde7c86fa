package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

func (c *cli) newSayCmd() *cobra.Command {
	message := court.Message{EdictRequest: court.Request{OutputParent: court.DefaultOutputParent}}
	var showHistory, deleteHistory bool
	var validateBudget func() error
	command := c.newCourtCmd("say TEXT|-", i18n.HelpSay, cobra.ArbitraryArgs, func(ctx context.Context, args []string) (err error) {
		if message.Text, err = c.readText(args); err != nil {
			return err
		}
		c.lang = cmp.Or(c.lang, i18n.DetectLanguage(cmp.Or(message.Text, string(message.To))))
		conversation := court.ConversationRef{Key: message.Conversation, To: message.To}
		if showHistory {
			return c.printHistory(ctx, conversation)
		}
		if deleteHistory {
			if err := c.court.Audiences.DeleteExchanges(ctx, conversation); err != nil {
				return err
			}
			if message.Text == "" {
				return c.printResult(map[string]bool{"forgotten": true}, func(p terminal.Printer) { p.PrintPhrase(i18n.SayForgotten) })
			}
		}
		if err := validateBudget(); err != nil {
			return err
		}
		message.Lang, message.EdictRequest.Route = c.lang, c.court.Settings.Route()
		return c.sendMessage(ctx, message)
	})
	flags := command.Flags()
	flags.StringVar((*string)(&message.To), "to", "", c.localize(i18n.FlagSayTo))
	flags.StringVar(&message.Conversation, "conversation", "", c.localize(i18n.FlagConversation))
	flags.BoolVar(&showHistory, "history", false, c.localize(i18n.FlagSayHistory))
	flags.BoolVar(&deleteHistory, "forget", false, c.localize(i18n.FlagSayForget))
	flags.StringArrayVar(&message.EdictRequest.Files, "file", nil, c.localize(i18n.FlagFile))
	flags.StringVar(&message.EdictRequest.Repo, "repo", "", c.localize(i18n.FlagRepo))
	c.addDeliveryFlags(command, &message.EdictRequest)
	flags.StringVar((*string)(&message.EdictRequest.ID), "id", "", c.localize(i18n.FlagID))
	validateBudget = c.addBudgetFlags(command, &message.EdictRequest.Budget)
	command.MarkFlagsMutuallyExclusive("history", "forget")
	return command
}

// sendMessage prints the response to message, or follows the edict that it issued.
func (c *cli) sendMessage(ctx context.Context, message court.Message) error {
	response, err := c.court.Audiences.HandleMessage(ctx, message)
	if response.Opening != "" {
		c.stderr().PrintLine(response.Opening)
	}
	if err != nil {
		return err
	}
	if response.Edict == nil {
		if len(response.Resumed) > 0 && !c.court.Engine.HasLongRunningWorker() {
			defer c.stderr().PrintPhrase(i18n.SayNoWorker, response.Resumed[0])
		}
		return c.printResult(response, func(p terminal.Printer) { p.PrintLine(response.Reply) })
	}
	c.stderr().PrintLine(response.Reply)
	return c.followEdict(ctx, *response.Edict, followOptions{detach: message.EdictRequest.Detach, outputDir: message.EdictRequest.OutputDir, pauseOnInterrupt: true, afterSeq: response.LastEventSeq})
}

func (c *cli) printHistory(ctx context.Context, ref court.ConversationRef) error {
	exchanges, err := c.court.Audiences.ListExchanges(ctx, ref)
	if err != nil {
		return err
	}
	return c.printResult(map[string]any{"exchanges": exchanges}, func(p terminal.Printer) {
		if len(exchanges) == 0 {
			p.PrintPhrase(i18n.SayNoHistory)
		}
		for _, exchange := range exchanges {
			p.PrintLine(exchange.CreatedAt.Local().Format(time.DateTime))
			p.PrintPhrase(i18n.WithReason, i18n.Emperor, exchange.Message)
			p.PrintPhrase(i18n.WithReason, c.getAgentName(cmp.Or(ref.To, edict.Taizi)), exchange.Reply+"\n")
		}
	})
}

func (c *cli) newReportCmd() *cobra.Command {
	return c.newCourtCmd("report", i18n.HelpMinistries, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		report, err := c.court.Officials.BuildReport(ctx, court.ReportQuery{Lang: c.lang})
		if err != nil {
			return err
		}
		return c.printResult(report, func(p terminal.Printer) { p.PrintLine(report.Text) })
	})
}
