package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// parseRedirect reports whether the command can listen at the address itself.
func (f loginFlags) parseRedirect() (_ *url.URL, isLocal bool, _ error) {
	u, err := url.Parse(cmp.Or(f.redirect, "http://127.0.0.1/callback"))
	if err != nil || u.Host == "" || u.User != nil || u.Fragment != "" {
		return nil, false, usageErrorf("--redirect is a whole URL, like http://localhost:4791/oauth/done")
	}
	isLocal = u.Scheme == "http" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
	switch {
	case !isLocal && u.Scheme != "https":
		return nil, false, usageErrorf("--redirect is an https URL, or an http one on localhost, 127.0.0.1 or [::1]")
	case f.port != 0 && (!isLocal || u.Port() != ""):
		return nil, false, usageErrorf("give the port in --redirect, and leave out --port")
	}
	return u, isLocal, nil
}

func (a *app) loginByBrowser(ctx context.Context, keeper *admin.Admin, namespace string, flags loginFlags) error {
	redirect, isLocal, err := flags.parseRedirect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Minute, errors.New("no login came within 10 minutes. Run the command again"))
	defer cancel()
	var listener net.Listener
	if isLocal {
		if listener, err = listenAt(ctx, redirect, flags.port); err != nil {
			return err
		}
		defer listener.Close()
	}
	login, err := keeper.StartLogin(ctx, namespace, redirect.String())
	if err != nil {
		return err
	}
	if err := a.showLogin(ctx, namespace, login.URL, login.TokenURL); err != nil {
		return err
	}
	if !flags.noBrowser {
		a.openBrowser(login.URL)
	}
	finish := func(query url.Values) error { return keeper.FinishLogin(ctx, namespace, login, query) }
	if isLocal {
		err = awaitRedirect(ctx, listener, cmp.Or(redirect.Path, "/"), login.State, finish)
	} else {
		err = a.askForRedirect(ctx, login.State, finish)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	return err
}

// listenAt gives the redirect a port if it has none.
func listenAt(ctx context.Context, redirect *url.URL, port int) (net.Listener, error) {
	host := redirect.Hostname()
	if host == "localhost" {
		host = "127.0.0.1"
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort(host, cmp.Or(redirect.Port(), strconv.Itoa(port))))
	if err != nil {
		return nil, fmt.Errorf("%w. Pick another --port, or another port in --redirect", err)
	}
	redirect.Host = net.JoinHostPort(redirect.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return listener, nil
}

func awaitRedirect(ctx context.Context, listener net.Listener, path, state string, finish func(url.Values) error) error {
	finished := make(chan error, 1)
	callback := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path || r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the login that dotcall is waiting for.", http.StatusBadRequest)
			return
		}
		err := finish(r.URL.Query())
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
	case err := <-finished:
		return errors.Join(err, callback.Shutdown(ctx))
	case <-ctx.Done():
		return ctx.Err()
	}
}

// askForRedirect is for an address that isn't served here. The browser shows it with its query, even if the page doesn't load.
func (a *app) askForRedirect(ctx context.Context, state string, finish func(url.Values) error) error {
	for {
		pasted, err := a.prompt(ctx, "Paste the address that your browser ends at:")
		if err != nil {
			return err
		}
		if u, err := url.Parse(pasted); err == nil && u.Query().Get("state") == state {
			return finish(u.Query())
		}
		a.notef("That is not this login's answer. Copy the whole address, with its code and state.\n")
	}
}
