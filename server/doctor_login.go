package server

import (
	"context"
	"errors"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// checkSource adds what a probe can miss, since a source may answer some requests without a login.
func checkSource(ctx context.Context, owner *admin.Admin, entry *sources.Entry) (saw string, doubt bool, err error) {
	name := entry.Config.Namespace
	if saw, doubt, err = owner.ProbeSource(ctx, name); err != nil {
		return "", false, err
	}
	login, err := owner.LoginStatus(ctx, name)
	switch note := DescribeLogin(login, name); {
	case err != nil:
		return "", false, err
	case login.State == credentials.LoginEnded:
		return "", false, hint.With(errors.New("it "+login.Problem()), hint.LogIn, name)
	case login.Problem() != "" || !login.Ends.IsZero():
		return saw + "\nlogin: " + note, true, nil
	}
	return saw, doubt, nil
}

// DescribeLogin words a login's status for a person at a terminal. It is empty for a source that takes no login.
//
// Deprecated: for use inside dotcall only.
func DescribeLogin(login credentials.LoginStatus, source string) string {
	switch {
	case login.Problem() != "":
		return hint.Wording(ForCommandLine).Append(string(login.State)+": it "+login.Problem(), hint.Hint{Code: hint.LogIn, Name: source})
	case !login.Ends.IsZero():
		return "active until " + login.Ends.Local().Format("2006-01-02 15:04") + ", since the provider gave no refresh token"
	}
	return string(login.State)
}
