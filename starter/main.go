// Starter is the court's command line. If no court is running, it hosts one for the duration of its command.
package main

import (
	"os"

	"sansheng/internal/app"
	"sansheng/internal/frontend/cli"
)

func main() {
	ctx, forceCtx := newSignalContexts()
	os.Exit(cli.Run(ctx, forceCtx, cli.Options{
		Args: os.Args[1:], Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		OpenCourt: openCourt, OpenDemo: openDemo, GetClientEnv: app.GetClientEnv,
	}))
}
