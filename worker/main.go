// Worker runs Temporal, the pollers and the HTTP server until it receives a signal.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"sansheng/internal/app"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/support/version"
)

// shutdownGracePeriod lets in-flight model calls, which are already paid for, complete. A second signal ends it early.
const shutdownGracePeriod = 10 * time.Minute

const exitFailed, exitUsage = 1, 2

func main() {
	lang := config.GetLanguage(os.Getenv)
	argsParsed := false
	command := &cobra.Command{
		Use: "worker", Version: version.String(), Short: i18n.HelpWorker.Format(lang), Args: cobra.NoArgs, SilenceErrors: true, SilenceUsage: true,
		RunE: func(*cobra.Command, []string) error {
			argsParsed = true
			return runWorker(lang)
		},
	}
	if err := command.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "worker:", textutil.StripControl(i18n.LocalizeError(config.AnnotateDiskFull(os.Getenv, err), lang)))
		if i18n.IsInvalid(err) || !argsParsed {
			os.Exit(exitUsage)
		}
		os.Exit(exitFailed)
	}
}

func runWorker(lang i18n.Lang) error {
	ctx, stopSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopSignals()
	settings, err := config.Load(os.Getenv)
	if err != nil {
		return err
	}
	log, err := newLogger()
	if err != nil {
		return err
	}
	hostingStarted := make(chan struct{})
	var host *app.Host
	host, err = app.Open(ctx, settings, app.Options{Log: log, IsLongRunning: true, OnHosting: func(address app.Address, resumedIDs []edict.ID) {
		close(hostingStarted)
		fmt.Println(i18n.CourtIsOpen.Format(lang, address.URL))
		fmt.Println(i18n.WebLoginLink.Format(lang, host.BuildLoginLink(address)))
		if len(resumedIDs) > 0 {
			fmt.Println(i18n.ResumingEdicts.Format(lang, textutil.Truncate(i18n.JoinList(lang, resumedIDs), 500)))
		}
	}})
	if err != nil {
		return err
	}
	if _, _, err = host.Court.Agents.LoadRoster(i18n.English); err == nil {
		_, err = host.Connect(ctx, court.ModeExecute)
	}
	if err == nil {
		select {
		case <-hostingStarted:
		default:
			fmt.Println(i18n.StandingBy.Format(lang))
		}
		err = host.Wait(ctx)
	}

	forceCtx, stopForceSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopForceSignals()
	if len(host.Court.Progress.ListTurns("")) > 0 {
		fmt.Println(i18n.Draining.Format(lang))
	}
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, host.Close(forceCtx, shutdownGracePeriod))
}

// newLogger writes JSON for a log collector, or console lines if stderr is a terminal.
func newLogger() (*zap.Logger, error) {
	logConfig := zap.NewProductionConfig()
	logConfig.DisableStacktrace = true
	logConfig.DisableCaller = true
	logConfig.EncoderConfig.EncodeTime = zapcore.ISO8601TimeEncoder
	logConfig.Sampling = nil // a busy court logs many distinct entries with the same message
	if level := os.Getenv("SANSHENG_LOG"); logConfig.Level.UnmarshalText([]byte(level)) != nil {
		return nil, i18n.BadChoice.Invalid("SANSHENG_LOG", level, "debug, info, warn, error")
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		logConfig.Encoding = "console"
	}
	return logConfig.Build()
}
