package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) loginCommand() *cobra.Command {
	var port int
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "login SOURCE",
		Short: "Log in to a source with OAuth, in your browser",
		Long: `Log in to a source with OAuth, in your browser.

The browser comes back to http://127.0.0.1:PORT/callback. If the provider wants
that address registered exactly, fix the port with --port.`,
		Example: `  dotcall login crm
  dotcall login crm --port 4791`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().IntVar(&port, "port", 0, "the port that the browser comes back to (default: any)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address")
	return a.withKeeper(cmd, func(ctx context.Context, keeper *admin.Admin, args []string) error {
		return a.login(ctx, keeper, args[0], port, !noBrowser)
	})
}

func (a *app) logoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logout SOURCE", Short: "Delete a source's OAuth tokens", Example: `  dotcall logout crm`, Args: cobra.ExactArgs(1)}
	return a.withKeeper(cmd, func(ctx context.Context, keeper *admin.Admin, args []string) error {
		had, err := keeper.Logout(ctx, args[0])
		if err != nil {
			return err
		}
		message := "%s had no login."
		if had {
			message = "Logged out of %s. Its tokens are deleted here; only the provider can revoke them."
		}
		return a.report(map[string]string{"loggedOut": args[0]}, message, args[0])
	})
}

func (a *app) login(ctx context.Context, keeper *admin.Admin, namespace string, port int, browse bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Minute, errors.New("no login came within 10 minutes. Run the command again"))
	defer cancel()
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("%w. Pick another --port", err)
	}
	defer listener.Close()
	login, err := keeper.StartLogin(ctx, namespace, "http://"+listener.Addr().String()+"/callback")
	if err != nil {
		return err
	}
	source, err := a.admin().Source(ctx, namespace)
	if err != nil {
		return err
	}
	a.notef("Open this address to log in to %s:\n\n  %s\n\n", namespace, login.URL)
	// A script may have chosen these, so the person sees them before they consent.
	a.notef("The token will come from %s and go to %s.\n", login.TokenURL, strings.Join(source.Origins, ", "))
	if browse {
		a.openBrowser(login.URL)
	}

	finished := make(chan error, 1)
	callback := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/callback" || r.URL.Query().Get("state") != login.State {
			http.Error(w, "This is not the login that dotcall is waiting for.", http.StatusBadRequest)
			return
		}
		err := keeper.FinishLogin(ctx, namespace, login, r.URL.Query())
		if err != nil {
			http.Error(w, "The login failed. Your terminal says why.", http.StatusBadRequest)
		} else {
			fmt.Fprintln(w, "You are logged in. You can close this page.")
		}
		select {
		case finished <- err:
		default:
		}
	})}
	go callback.Serve(listener) //nolint:errcheck // it ends with Shutdown, or the wait below times out
	select {
	case err = <-finished:
		err = errors.Join(err, callback.Shutdown(ctx))
	case <-ctx.Done():
		if err = ctx.Err(); errors.Is(err, context.DeadlineExceeded) {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		return err
	}
	return a.report(map[string]string{"loggedIn": namespace}, "Logged in to %s.", namespace)
}
