package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"sansheng/internal/app"
	"sansheng/internal/app/demo"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/cli"
	"sansheng/internal/i18n"
)

// newSignalContexts returns contexts that the first and the second interrupt cancel. A third terminates the process.
func newSignalContexts() (ctx, forceCtx context.Context) {
	ctx, interrupt := context.WithCancel(context.Background())
	forceCtx, forceShutdown := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		interrupt()
		<-signals
		forceShutdown()
		signal.Stop(signals)
	}()
	return ctx, forceCtx
}

func openCourt(ctx context.Context, settings *config.Settings, options cli.HostOptions) (*court.Court, cli.Host, error) {
	var host *app.Host
	onHosting := func(address app.Address, resumedIDs []edict.ID) {
		options.OnHosting(func() string { return host.BuildLoginLink(address) }, resumedIDs)
	}
	host, err := app.Open(ctx, settings, app.Options{Log: options.Log, IsLongRunning: options.IsLongRunning, OnHosting: onHosting, OnNotice: options.OnNotice})
	if err != nil {
		return nil, nil, err
	}
	return host.Court, host, nil
}

func openDemo(env config.Env, lang i18n.Lang, replyDelay time.Duration) (cli.Demo, error) {
	demoEnv, err := demo.Open(env, lang, replyDelay)
	if err != nil {
		return cli.Demo{}, err
	}
	return cli.Demo{EdictText: demoEnv.EdictText, Env: demoEnv.Env, Populate: demoEnv.Populate, Close: demoEnv.Close}, nil
}
