package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

type loginFlags struct {
	port              int
	redirect          string
	noBrowser, device bool
}

func (a *app) loginCommand() *cobra.Command {
	var flags loginFlags
	cmd := &cobra.Command{
		Use:   "login SOURCE",
		Short: "Log in to a source with OAuth, in your browser",
		Long: `Log in to a source with OAuth, in your browser.

The browser comes back to http://127.0.0.1:PORT/callback. If the provider wants
that address registered exactly, fix the port with --port, or all of it with
--redirect. On a machine with no browser, pass --device.`,
		Example: `  dotcall login crm
  dotcall login crm --redirect http://localhost:4791/oauth/done
  dotcall login crm --device`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().IntVar(&flags.port, "port", 0, "the port that the browser comes back to (default: any)")
	cmd.Flags().StringVar(&flags.redirect, "redirect", "", "the `URL` that the browser comes back to; you paste an https one back here")
	cmd.Flags().BoolVar(&flags.noBrowser, "no-browser", false, "only print the address")
	cmd.Flags().BoolVar(&flags.device, "device", false, "print a code to enter on another machine")
	return a.withKeeper(cmd, func(ctx context.Context, keeper *admin.Admin, args []string) error {
		logIn := a.loginByBrowser
		if flags.device {
			logIn = a.loginByDevice
		}
		if err := logIn(ctx, keeper, args[0], flags); err != nil {
			return err
		}
		// The login is stored, whatever becomes of this look at it.
		if status, _ := keeper.LoginStatus(ctx, args[0]); status.Problem() != "" || !status.Ends.IsZero() {
			a.warnf("the login is %s", server.DescribeLogin(status, args[0]))
		}
		return a.report(map[string]string{"loggedIn": args[0]}, "Logged in to %s.", args[0])
	})
}

func (a *app) loginByDevice(ctx context.Context, keeper *admin.Admin, namespace string, flags loginFlags) error {
	if flags.port != 0 || flags.redirect != "" {
		return usageErrorf("no browser comes back with --device, so leave out --port and --redirect")
	}
	return keeper.LogInByDevice(ctx, namespace, func(login *credentials.DeviceLogin) error {
		if err := a.showLogin(ctx, namespace, login.URL, login.TokenURL); err != nil {
			return err
		}
		a.notef("Your code is %s\n", toolsproxy.Visible(login.Code))
		return nil
	})
}

func (a *app) showLogin(ctx context.Context, namespace, page, tokenURL string) error {
	source, err := a.admin().Source(ctx, namespace)
	if err != nil {
		return err
	}
	a.notef("Open this address to log in to %s:\n\n  %s\n\n", namespace, page)
	// A script may have chosen these, so the person sees them before they consent.
	a.notef("The token will come from %s and go to %s.\n", tokenURL, strings.Join(source.Origins, ", "))
	return nil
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
