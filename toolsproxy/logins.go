package toolsproxy

import (
	"context"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

// NeedsLogin is the stored warning of a source that was added before it would show its tools.
//
// Deprecated: for use inside dotcall only.
const NeedsLogin = "it shows its tools only after a login"

// LoginOf returns how a source's login stands in a vault.
//
// Deprecated: for use inside dotcall only.
func LoginOf(ctx context.Context, vault *credentials.Vault, entry *sources.Entry) (credentials.LoginStatus, error) {
	status, err := vault.LoginStatus(ctx, entry.Access())
	if err != nil || status.State != "" || entry.Tools > 0 || len(entry.Config.Credentials.Auth) > 0 {
		return status, err
	}
	notes, err := entry.Notes()
	if slices.Contains(notes.Warnings, NeedsLogin) {
		status.State = credentials.LoginMissing
	}
	return status, err
}

// noteLogins adds to a search's hint which of its sources need a login, so that an agent can say so before it writes a script.
func (p *Proxy) noteLogins(ctx context.Context, v *view, caller Caller, s Search, found *Found) {
	const maxNotes = 5
	if found == nil || s.Code != "" {
		return
	}
	var notes []string
	for _, entry := range v.Entries {
		name := entry.Config.Namespace
		isOfSource := func(item Item) bool { return strings.HasPrefix(item.ID, name+".") }
		// A source that waits for its first login has no tools to find.
		mayBeMeant := s.Source == "" && entry.Tools == 0 && (len(found.Items) == 0 || slices.Contains(strings.Fields(s.Query), name))
		if len(notes) == maxNotes || found.Sources == nil && s.Source != name && !mayBeMeant && !slices.ContainsFunc(found.Items, isOfSource) {
			continue
		}
		if note := p.loginNote(ctx, caller, entry); note != "" && v.showsAny(caller, name) {
			notes = append(notes, note)
		}
	}
	found.Hint = strings.TrimSpace(found.Hint + " " + strings.Join(notes, " "))
}

func (p *Proxy) loginNote(ctx context.Context, caller Caller, entry *sources.Entry) string {
	name, vault, isOwn := entry.Config.Namespace, p.opts.Vault, entry.Config.PerCaller && entry.Tools > 0
	if isOwn {
		vault = vault.For(caller.Holder())
	}
	status, _ := LoginOf(ctx, vault, entry) // a search works without the vault, and a call will say what is wrong with it
	problem := string(vault.Mask([]byte(status.Problem())))
	if problem == "" {
		return ""
	}
	if !isOwn {
		return "The source " + name + " " + problem + ": a person has to log in to it."
	}
	note := "For " + NameOf(caller.Holder()) + ", the source " + name + " " + problem + ": they have to connect their own account"
	if url := p.connectURL(ctx, caller.Holder(), name); url != "" {
		return note + " at " + url + " first."
	}
	return note + "."
}
