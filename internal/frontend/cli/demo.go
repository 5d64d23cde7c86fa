package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

// demoReplyDelay slows the scripted provider so that progress is visible.
const demoReplyDelay = 900 * time.Millisecond

// Demo is a temporary home with a scripted provider.
type Demo struct {
	// EdictText is the edict that the script handles.
	EdictText string
	Env       config.Env
	// Populate fills the board with sample edicts.
	Populate func(context.Context, *court.Court) error
	Close    func()
}

func (c *cli) newDemoCmd() *cobra.Command {
	var outputDir string
	var serveBoard bool
	command := c.newCmdWithoutCourt("demo", i18n.HelpDemo, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		c.lang = cmp.Or(c.lang, i18n.English)
		var replyDelay time.Duration
		if serveBoard || isTerminal(c.options.Stderr) {
			replyDelay = demoReplyDelay
		}
		demoEnv, err := c.options.OpenDemo(c.getenv, c.lang, replyDelay)
		if err != nil {
			return err
		}
		c.getenv, c.closeDemo = demoEnv.Env, demoEnv.Close
		c.stderr().PrintPhrase(i18n.DemoBegins)
		if serveBoard {
			return c.serveDemoBoard(ctx, demoEnv)
		}
		if err := c.openCourt(ctx); err != nil {
			return err
		}
		if outputDir == "" {
			if outputDir, err = os.MkdirTemp("", "sansheng-demo-"); err != nil {
				return err
			}
		}
		view, err := c.court.Edicts.Issue(ctx, court.Request{Text: demoEnv.EdictText, ID: "demo", OutputDir: outputDir})
		if err != nil {
			return err
		}
		defer c.stderr().PrintPhrase(i18n.DemoEnds)
		return c.followEdict(ctx, view, followOptions{pauseOnInterrupt: true})
	})
	command.Flags().StringVar(&outputDir, "out", "", c.localize(i18n.FlagDemoOut))
	command.Flags().BoolVar(&serveBoard, "open", false, c.localize(i18n.FlagDemoOpen))
	command.MarkFlagsMutuallyExclusive("open", "out")
	return command
}

// serveDemoBoard serves a populated demo board until it is interrupted.
func (c *cli) serveDemoBoard(ctx context.Context, demoEnv Demo) error {
	var loginLink string
	err := c.openCourtWithOptions(ctx, HostOptions{IsLongRunning: true, OnHosting: func(getLoginLink func() string, _ []edict.ID) { loginLink = getLoginLink() }})
	if err == nil {
		err = demoEnv.Populate(ctx, c.court)
	}
	if err == nil {
		err = c.printResult(map[string]string{"url": loginLink}, func(p terminal.Printer) { p.PrintPhrase(i18n.WebLoginLink, loginLink) })
	}
	if err != nil {
		return err
	}
	defer c.forceShutdown() // do not wait for the fake model's replies
	return c.host.Wait(ctx)
}
