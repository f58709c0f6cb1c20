package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/cmd/internal/hub"
	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/server"
)

func (a *app) modelCommand() *cobra.Command {
	return group("model", "Manage the optional model for search by meaning", `  dotcall model pull
  dotcall model remove`,
		a.modelPullCommand(),
		&cobra.Command{
			Use:   "index",
			Short: "Index every source by meaning now",
			Long: `Index every source by meaning, and wait for that. A running server does the same in
the background, so this is for those who only use the command line.`,
			Example: "  dotcall model index",
			Args:    cobra.NoArgs,
			RunE:    a.withServer(a.modelIndex),
		},
		&cobra.Command{
			Use:     "remove",
			Short:   "Remove the model that was pulled, and the tools' vectors",
			Example: "  dotcall model remove",
			Args:    cobra.NoArgs,
			RunE:    func(*cobra.Command, []string) error { return a.modelRemove() },
		},
	)
}

func (a *app) modelPullCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "pull [NAME]",
		Short: "Download the model, and print its folder",
		Long: `Download a model into the data folder, check it, and index the sources with it.
From then on, search also finds tools by meaning. Restart a server that is running.

NAME is ` + hub.Models()[0].Name() + `, which is the default. To use another model, download
it yourself and pass --model FOLDER.`,
		Example: "  dotcall model pull",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			model, err := modelNamed(args)
			if err != nil {
				return err
			}
			return a.modelPull(cmd.Context(), model, address)
		},
	}
	cmd.Flags().StringVar(&address, "hub", "", "the `URL` of a mirror of Hugging Face")
	allowEnvironment(cmd.Flags())
	return cmd
}

func modelNamed(args []string) (hub.Model, error) {
	var names []string
	for _, model := range hub.Models() {
		if len(args) == 0 || strings.EqualFold(args[0], model.Name()) || strings.EqualFold(args[0], model.Repository) {
			return model, nil
		}
		names = append(names, model.Name())
	}
	return hub.Model{}, usageErrorf("dotcall has no checksum for the model %q. Pull %s, or download yours and pass --model FOLDER", args[0], strings.Join(names, " or "))
}

// modelFolder is where the server looks for a model when none is named.
func (a *app) modelFolder() (string, error) {
	dir, err := a.dataDir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(dir, "model"))
}

func (a *app) modelPull(ctx context.Context, model hub.Model, address string) error {
	folder, err := a.modelFolder()
	if err != nil {
		return err
	}
	if !model.IsIn(folder) {
		if err := a.downloadModel(ctx, model, address, folder); err != nil {
			return err
		}
	}
	if named := a.options.Model; named != "" && named != folder {
		a.warnf("--model or DOTCALL_MODEL names %s. While it does, the model that was pulled is not used", named)
	}
	a.options.Model = folder
	if err := a.open(); err != nil {
		return err
	}
	a.notef("Indexing the sources. If you stop this, a server goes on with it in the background.\n")
	if err := a.indexByMeaning(ctx); err != nil {
		return err
	}
	a.notef("Search now uses %s. Restart a server that is running.\n", model.Name())
	return a.report(map[string]string{"model": model.Repository, "revision": model.Revision, "folder": folder}, "%s", folder)
}

func (a *app) downloadModel(ctx context.Context, model hub.Model, mirror, folder string) error {
	address := cmp.Or(mirror, hub.Default)
	origin, err := outbound.ParseOrigin(address)
	if err != nil {
		return usageErrorf("--hub must be an http or https URL, such as %s", hub.Default)
	}
	hubURL, err := url.Parse(address)
	if err != nil {
		return err
	}
	roots, err := a.rootCAs()
	if err != nil {
		return err
	}
	size := humanize.Bytes(uint64(model.Size()))
	a.notef("Downloading %s (%s) from %s\n", model.Repository, size, origin)
	progress := a.showProgress("Downloading")
	defer progress.stop()
	err = hub.Hub{
		URL: hubURL, Fetcher: outbound.NewFetcher(outbound.FetcherOptions{RootCAs: roots}), UserAgent: "dotcall/" + server.Version(),
		Named:    func(other string) bool { return mirror != "" && other == origin },
		Patience: a.options.Limits.Upstream.OrDefault().Time,
		Progress: func(done int64) { progress.set(humanize.Bytes(uint64(done)) + " of " + size) },
	}.Pull(ctx, model, folder)
	if err != nil {
		return fmt.Errorf("%w. Nothing was changed. Try again, or name a mirror with --hub URL", err)
	}
	return nil
}

func (a *app) modelIndex(ctx context.Context, _ []string) error {
	folder, err := a.modelFolder()
	if err != nil {
		return err
	}
	if _, err := os.Stat(cmp.Or(a.expandHome(a.options.Model), folder)); err != nil {
		return errors.New("there is no model. Run `dotcall model pull`, or pass --model FOLDER")
	}
	if err := a.indexByMeaning(ctx); err != nil {
		return err
	}
	return a.report(map[string]bool{"indexed": true}, "Every source is indexed by meaning.")
}

func (a *app) indexByMeaning(ctx context.Context) error {
	progress := a.showProgress("Indexing")
	defer progress.stop()
	done := make(chan error, 1)
	go func() { done <- a.srv.Proxy().IndexByMeaning(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(time.Second / 4):
			progress.set(plural(a.srv.Proxy().Unindexed(), "tool") + " to go")
		}
	}
}

// noteUnindexed is for a command that ends before the background work does.
func (a *app) noteUnindexed() {
	if n := a.srv.Proxy().Unindexed(); n > 0 {
		a.notef("Search goes by words alone, with %s still to index by meaning. Run `dotcall model index`.\n", plural(n, "tool"))
	}
}

func (a *app) modelRemove() error {
	folder, err := a.modelFolder()
	if err != nil {
		return err
	}
	_, missing := os.Lstat(folder)
	if err := errors.Join(hub.Remove(folder), os.RemoveAll(filepath.Join(filepath.Dir(folder), "vectors"))); err != nil {
		return fmt.Errorf("%w. Stop any dotcall that is running, and try again", err)
	}
	if missing != nil {
		return a.report(map[string]bool{"removed": false}, "There is no model in %s.", folder)
	}
	return a.report(map[string]bool{"removed": true}, "Removed the model in %s.", folder)
}
