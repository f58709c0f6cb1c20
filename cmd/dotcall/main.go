// Dotcall is an MCP server that gives an agent any number of APIs through three tools.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/dotcall/dotcall/cmd/internal/cli"
	"github.com/dotcall/dotcall/sandbox"
)

func main() {
	sandbox.RunWorker()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Main(ctx, cli.Process{Args: os.Args[1:], Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
