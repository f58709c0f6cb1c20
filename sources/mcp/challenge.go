package mcp

import (
	"context"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

// authFailure is the error for a 401, or a 403 for want of a scope. It keeps the server's challenge for the next login.
func (r *remote) authFailure(ctx context.Context, sent outbound.Request, response *outbound.Response) *sources.Error {
	namespace := r.server.config.Namespace
	refusal := exchange.AuthFailure(namespace, sent, response)
	if namespace == "" { // a Client, which has no source
		refusal.Message += " Give it a credential in Server.Header."
	}
	authorizer, ok := r.server.link().Client.Authorizer.(credentials.Challenged)
	if !ok {
		return refusal
	}
	lacking, remembered := authorizer.Challenge(ctx, r.origin, response.Header)
	if len(lacking) == 0 {
		return refusal
	}
	refusal.Message += " The call needs the scope " + strings.Join(lacking[:min(len(lacking), 10)], " and ")
	if !remembered {
		refusal.Message += ", so the source needs a credential that has it."
		return refusal.With(hint.ShowSource, namespace)
	}
	refusal.Message += ", which the next login will ask for."
	return refusal.With(hint.LogIn, namespace)
}
