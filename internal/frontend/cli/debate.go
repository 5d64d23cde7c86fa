package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/court/debate"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// debateOptions holds the flags of the debate command.
type debateOptions struct {
	officials, resumeID     string
	roundCount              int
	shouldIssue, shouldList bool
	request                 court.Request
}

func (c *cli) newDebateCmd() *cobra.Command {
	opts := debateOptions{request: court.Request{OutputParent: court.DefaultOutputParent}}
	var command *cobra.Command
	command = c.newCourtCmd("debate TOPIC|-", i18n.HelpDebate, cobra.ArbitraryArgs, func(ctx context.Context, args []string) error {
		if opts.shouldList {
			return c.listDebates(ctx)
		}
		text, err := c.readText(args)
		if err != nil {
			return err
		}
		if opts.resumeID != "" && !command.Flags().Changed("rounds") {
			opts.roundCount = min(len(text), 1) // one round if there is an interjection to answer, otherwise none
		}
		if opts.roundCount < 0 || opts.roundCount > debate.MaxRounds || opts.roundCount == 0 && opts.resumeID == "" {
			return i18n.DebateTooLong.Invalid(debate.MaxRounds)
		}
		view, err := c.openOrResumeDebate(ctx, opts, text)
		if err == nil {
			view, err = c.runDebateRounds(ctx, view, opts.roundCount)
		}
		if err != nil {
			return err
		}
		if !opts.shouldIssue {
			return c.printResult(view, func(p terminal.Printer) {
				printConclusion(p, view)
				p.PrintPhrase(i18n.DebateHint, view.ID)
			})
		}
		printConclusion(c.getProgressPrinter(), view)
		opts.request.Route = c.court.Settings.Route()
		issued, err := c.court.Debates.IssueEdict(ctx, view.ID, opts.request)
		if err != nil {
			return err
		}
		return c.followIssuedEdict(ctx, issued, opts.request)
	})
	flags := command.Flags()
	flags.StringVar(&opts.officials, "with", "", c.localize(i18n.FlagDebateWith))
	flags.IntVar(&opts.roundCount, "rounds", 2, c.localize(i18n.FlagDebateRounds))
	flags.StringVar(&opts.resumeID, "resume", "", c.localize(i18n.FlagDebateResume))
	flags.BoolVar(&opts.shouldIssue, "issue", false, c.localize(i18n.FlagDebateIssue))
	c.addDeliveryFlags(command, &opts.request)
	flags.BoolVar(&opts.shouldList, "list", false, c.localize(i18n.FlagDebateList))
	command.MarkFlagsMutuallyExclusive("with", "resume", "list")
	return command
}

// openOrResumeDebate opens a debate on text, or adds text to the debate opts.resumeID, and prints the remarks so far.
func (c *cli) openOrResumeDebate(ctx context.Context, opts debateOptions, text string) (view court.DebateView, err error) {
	switch {
	case opts.resumeID == "":
		c.lang = cmp.Or(c.lang, i18n.DetectLanguage(text))
		request := court.DebateRequest{Topic: text}
		for name := range strings.FieldsFuncSeq(opts.officials, func(r rune) bool { return strings.ContainsRune(",，、", r) }) {
			request.Officials = append(request.Officials, edict.AgentID(strings.TrimSpace(name)))
		}
		view, err = c.court.Debates.Open(ctx, request)
	case text != "":
		view, err = c.court.Debates.Interject(ctx, opts.resumeID, text)
	default:
		view, err = c.court.Debates.Get(ctx, opts.resumeID)
	}
	if err != nil {
		return view, err
	}
	c.lang = cmp.Or(c.lang, view.Lang)
	c.getProgressPrinter().PrintPhrase(i18n.DebateBegins, view.ID, textutil.TruncateLine(view.Topic, 300)+"\n")
	for _, remark := range view.Remarks {
		if remark.Kind != store.Conclusion {
			printRemark(c.getProgressPrinter(), remark)
		}
	}
	return view, nil
}

// runDebateRounds runs the rounds and concludes the debate. On a terminal the user may interject after each round.
func (c *cli) runDebateRounds(ctx context.Context, view court.DebateView, roundCount int) (court.DebateView, error) {
	for range roundCount {
		_, err := c.court.Debates.RunRound(ctx, view.ID, func(remark store.Remark) { printRemark(c.getProgressPrinter(), remark) })
		if err == nil && c.isInteractive() {
			text := c.stderr().PromptLine(ctx, c.input, i18n.DebateInterjectPrompt)
			c.stderr().PrintLine("")
			if text != "" {
				_, err = c.court.Debates.Interject(ctx, view.ID, text)
			}
		}
		if err != nil {
			return view, err
		}
	}
	return c.court.Debates.Conclude(ctx, view.ID)
}

func printRemark(p terminal.Printer, remark store.Remark) {
	if remark.Kind == store.Absence {
		remark.Text = i18n.DebateRemarkFailed.Format(p.Lang, remark.Text)
	}
	p.PrintPhrase(i18n.DebateRemarkHeader, p.AgentName(remark.Agent), remark.Round)
	p.PrintLine(remark.Text + "\n")
}

func printConclusion(p terminal.Printer, view court.DebateView) {
	p.PrintLine("# " + i18n.DebateConclusion.Format(p.Lang) + "\n" + view.Conclusion.Text + "\n\n# " + i18n.DebateDissent.Format(p.Lang))
	if len(view.Conclusion.Dissent) == 0 {
		p.PrintLine(i18n.Nothing.Format(p.Lang) + "\n")
	}
	for _, speech := range view.Conclusion.Dissent {
		printRemark(p, speech)
	}
}

func (c *cli) listDebates(ctx context.Context) error {
	debates, err := c.court.Debates.List(ctx)
	if err != nil {
		return err
	}
	return c.printResult(map[string]any{"debates": debates}, func(p terminal.Printer) {
		var rows [][]string
		for _, d := range debates {
			rows = append(rows, []string{d.ID, d.OpenedAt.Local().Format(time.DateTime), textutil.TruncateLine(d.Topic, 150)})
		}
		p.PrintList(i18n.NoDebates, nil, rows)
	})
}
