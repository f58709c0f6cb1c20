package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

// A SecretUse is a secret with the sources that name it.
//
// Deprecated: for use inside dotcall only.
type SecretUse struct {
	credentials.Info
	UsedBy []string `json:"usedBy,omitempty"`
	// Gaps are the sources among them that can't send it where they have to.
	Gaps []SecretGap `json:"gaps,omitempty"`
}

// A SecretGap is a secret that a source needs and can't use.
//
// Deprecated: for use inside dotcall only.
type SecretGap struct {
	Source string `json:"source"`
	Secret string `json:"secret"`
	// Problem is "missing", "damaged", "unreadable" or "unbound".
	Problem string `json:"problem"`
	// Origins are those that it has yet to be bound to.
	Origins []string `json:"origins,omitempty"`
}

func (g SecretGap) String() string {
	problem := map[string]string{
		"missing":    "is not stored",
		"damaged":    "was changed outside dotcall",
		"unreadable": "comes from a variable or a file that can't be read",
		"unbound":    "is not bound to " + strings.Join(g.Origins, ", "),
	}[g.Problem]
	return fmt.Sprintf("calls to %s fail, because its secret `%s` %s", g.Source, g.Secret, problem)
}

// SecretUses is [Admin.ListSecrets] with the sources that use each. It also lists, with the kind "missing", those that a source needs and nobody has stored.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) SecretUses(ctx context.Context) ([]SecretUse, error) {
	stored, err := a.ListSecrets(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, err := a.opts.Catalog.Current(ctx)
	if err != nil {
		return nil, err
	}
	uses := make([]SecretUse, len(stored))
	for i, info := range stored {
		uses[i].Info = info
	}
	for _, entry := range snapshot.Entries {
		names, own := union(secretsOf(entry.Config)), entry.Config.OwnSecrets()
		if a.holder != "" {
			names = own
		}
		for _, name := range names {
			// No call of a per-caller source needs a shared secret, and nobody has to connect to it.
			isNeeded := !slices.Contains(own, name)
			i := slices.IndexFunc(uses, func(u SecretUse) bool { return u.Name == name })
			if i < 0 && !isNeeded {
				continue
			} else if i < 0 {
				i, uses = len(uses), append(uses, SecretUse{Info: credentials.Info{Name: name, Kind: "missing", Origins: []string{}}})
			}
			use := &uses[i]
			use.UsedBy = append(use.UsedBy, entry.Config.Namespace)
			if gap := a.gapOf(ctx, entry, use.Info); gap.Problem != "" && (isNeeded || a.holder != "") {
				use.Gaps = append(use.Gaps, gap)
			}
		}
	}
	slices.SortFunc(uses, func(x, y SecretUse) int { return cmp.Compare(x.Name, y.Name) })
	return uses, nil
}

// gapOf runs no secret's command.
func (a *Admin) gapOf(ctx context.Context, entry *sources.Entry, secret credentials.Info) SecretGap {
	gap := SecretGap{Source: entry.Config.Namespace, Secret: secret.Name, Origins: without(destinations(entry.Record, secret.Name), secret.Origins)}
	switch {
	case secret.Kind == "missing", secret.Kind == "damaged":
		gap.Problem = secret.Kind
	case len(gap.Origins) > 0:
		gap.Problem = "unbound"
	case (secret.Kind == "env" || secret.Kind == "file") && !a.actor.Local: // a command line may have other variables than the server
		if _, err := a.Secrets().Reveal(ctx, secret.Name); err != nil {
			gap.Problem = "unreadable"
		}
	}
	return gap
}

// destinations lists the origins that a source needs a secret to be bound to.
func destinations(source sources.Record, secret string) (origins []string) {
	for _, auth := range source.Config.Credentials.Auth {
		if auth.Secret != secret {
			continue
		}
		origins = union(origins, originsOf(auth.TokenURL))
		if auth.Flow != "authorizationCode" {
			origins = union(origins, source.Origins)
		}
	}
	return origins
}

// UseOf returns one of [Admin.SecretUses], or only the name if there is none.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) UseOf(ctx context.Context, name string) (SecretUse, error) {
	uses, err := a.SecretUses(ctx)
	if i := slices.IndexFunc(uses, func(u SecretUse) bool { return u.Name == name }); i >= 0 {
		return uses[i], nil
	}
	return SecretUse{Info: credentials.Info{Name: name}}, err
}

// An Impact is what a change to a secret does to the sources that use it. A person is told before it is made.
//
// Deprecated: for use inside dotcall only.
type Impact struct {
	Sources []string
	Warning string
}

// Unknown reports whether it reaches a source that is not among those that the person was told of.
func (i Impact) Unknown(told []string) bool { return len(without(i.Sources, told)) > 0 }

func (u SecretUse) impact(users []string, effect string) Impact {
	if len(users) == 0 || u.Kind == "missing" {
		return Impact{}
	}
	return Impact{users, fmt.Sprintf("the secret `%s` is used by %s. %s", u.Name, strings.Join(users, ", "), effect)}
}

// OfReplacing is the impact of a new value, on all but the given sources.
func (u SecretUse) OfReplacing(except ...string) Impact {
	return u.impact(without(u.UsedBy, except), "A new value goes there too, and the old one can't be had back")
}

// OfRemoving is the impact of removing the secret.
func (u SecretUse) OfRemoving() Impact {
	return u.impact(u.UsedBy, "Whatever needs it there fails until it is stored and bound again")
}

// ImpactOfUnbinding is the impact of [Admin.UnbindSecret].
//
// Deprecated: for use inside dotcall only.
func (a *Admin) ImpactOfUnbinding(ctx context.Context, name string, origins []string) (Impact, error) {
	use, err := a.UseOf(ctx, name)
	if err != nil {
		return Impact{}, err
	}
	var users []string
	bound := without(use.Origins, without(use.Origins, originsOf(origins...)))
	for _, namespace := range use.UsedBy {
		entry, err := a.existing(ctx, namespace)
		if err != nil {
			return Impact{}, err
		}
		if entry != nil && len(without(bound, destinations(entry.Record, name))) < len(bound) {
			users = append(users, namespace)
		}
	}
	return use.impact(users, "Calls that take it to "+strings.Join(bound, ", ")+" fail until it is bound again"), nil
}

// SecretGaps lists, by source, the shared secrets that it can't use.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) SecretGaps(ctx context.Context) (map[string][]SecretGap, error) {
	uses, err := a.SecretUses(ctx)
	gaps := map[string][]SecretGap{}
	for _, use := range uses {
		for _, gap := range use.Gaps {
			gaps[gap.Source] = append(gaps[gap.Source], gap)
		}
	}
	return gaps, err
}
