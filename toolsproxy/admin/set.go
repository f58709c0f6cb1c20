package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// A SourceChange names some of a source's settings.
type SourceChange struct {
	// Change gets a copy of the stored settings.
	Change func(*sources.Config)
	// Headers are added to the source's own. An empty value removes one.
	Headers map[string]string
}

// SetSource changes some of a source's settings for a person, and keeps the others. Its tools are loaded
// again only if a setting decides them, and then from the stored document if the kind takes one.
func (a *Admin) SetSource(ctx context.Context, namespace string, change SourceChange) (*Added, error) {
	if err := a.mayChange(); err != nil {
		return nil, err
	}
	old, err := a.Source(ctx, namespace)
	if err != nil {
		return nil, err
	}
	return a.setSource(ctx, old, change)
}

func (a *Admin) setSource(ctx context.Context, old *sources.Entry, change SourceChange) (_ *Added, err error) {
	d := draft{old: old}
	stored, _ := json.Marshal(old.Config) // it was read from JSON
	if err := json.Unmarshal(stored, &d.config); err != nil {
		return nil, err
	}
	if change.Change != nil {
		change.Change(&d.config)
	}
	if err := a.checkFolder(d.config, change.Headers); err != nil {
		return nil, err
	}
	if err := cmp.Or(a.checkChange(ctx, d), a.checkPerCaller(d.config)); err != nil {
		return nil, err
	}
	profile := &d.config.Credentials
	moved := d.config.BaseURL != old.Config.BaseURL
	if len(change.Headers) > 0 || moved && profile.Headers != nil {
		if profile.Headers, err = a.opts.Vault.ChangeHeaders(ctx, profile.Headers, change.Headers, union(old.Origins, originsOf(d.config.BaseURL))); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(d.differences(), func(setting string) bool { return needsLoad(setting) && setting != "auth" }) {
		return a.loadChanged(ctx, d)
	}
	return a.storeSettings(ctx, d)
}

func (a *Admin) checkChange(ctx context.Context, d draft) error {
	was, now := d.old.Config, d.config
	switch {
	case now.Namespace != was.Namespace || now.Kind != was.Kind || now.Location != was.Location || !slices.Equal(now.Command, was.Command):
		return sources.Errorf(sources.ArgumentError, "a source's name, kind, location and command can't be changed. Add it again instead")
	case len(now.Command) == 0 && len(now.Env)+len(now.SecretEnv) > 0:
		return sources.Errorf(sources.ArgumentError, "%s has no command to give an environment to", now.Namespace)
	case !a.actor.Local && (!sameJSON(now.Env, was.Env) || !sameJSON(now.SecretEnv, was.SecretEnv) || now.Dir != was.Dir):
		return sources.Errorf(sources.DeniedError, "a program's environment can be changed only from the server itself")
	}
	if err := cmp.Or(checkUnmasked(now), checkConfig(now)); err != nil || slices.Equal(union(secretsOf(now)), union(secretsOf(was))) && now.PerCaller == was.PerCaller {
		return err
	}
	return a.checkSecrets(ctx, now)
}

func (a *Admin) loadChanged(ctx context.Context, d draft) (_ *Added, err error) {
	if !d.old.AwaitsLogin() {
		if d.stored, err = d.old.Document(); err != nil {
			return nil, err
		}
		if d.storedIndex, err = d.old.Index(); err != nil {
			return nil, err
		}
	}
	if a.takesDocument(d.config.Kind) {
		d.document = d.stored
	}
	// Any other change must not bind a secret again that a person has unbound.
	binds := slices.ContainsFunc(d.differences(), func(setting string) bool { return setting == "baseUrl" || setting == "auth" || setting == "perCaller" })
	l, err := a.load(ctx, d, terms{named: d.givenOrigins(), sendSecrets: binds, byPerson: true})
	if err != nil {
		return nil, err
	}
	always := func(*sources.Entry) bool { return true }
	if !binds {
		l.warnOfMove()
		return a.store(ctx, l, d.givenOrigins(), always)
	}
	if profile := &l.config.Credentials; d.config.BaseURL != d.old.Config.BaseURL {
		if profile.Headers, err = a.opts.Vault.Rebind(ctx, profile.Headers, union(l.Origins, l.sentCredentials)); err != nil {
			return nil, err
		}
	}
	return a.storeChosen(ctx, l, always)
}

// storeSettings changes only the source's record.
func (a *Admin) storeSettings(ctx context.Context, d draft) (*Added, error) {
	namespace := d.config.Namespace
	unlock, err := a.opts.Store.Lock(ctx, "source:"+namespace)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if now, err := a.existing(ctx, namespace); err != nil {
		return nil, err
	} else if now != d.old {
		return nil, changedMeanwhile(namespace)
	}
	record := d.old.Record
	record.Config = d.config
	var lost []string
	if auth := d.config.Credentials.Auth; !sameJSON(auth, d.old.Config.Credentials.Auth) {
		lost, err = a.setAuth(ctx, &record, d.old, auth)
	} else if d.config.PerCaller != d.old.Config.PerCaller {
		err = a.bind(ctx, d.config, without(record.Origins, without(record.Origins, record.Named)))
	}
	if err != nil {
		return nil, err
	}
	if err := a.opts.Catalog.Put(a.changingSource(ctx, d), record, nil); err != nil {
		return nil, err
	}
	return &Added{
		Namespace: namespace, Kind: d.config.Kind, Title: record.Title, Tools: record.Tools, Origins: record.Origins,
		Skipped:  []sources.Skipped{},
		Warnings: append(droppedMarks(d.old.Config, d.config), slices.Concat(lost, patternWarnings(d.config, toolsOf(d.old)), a.perCallerWarnings(ctx, d.config))...),
	}, nil
}

// setAuth puts new ways to authenticate in a record, and binds their secrets to its origins.
func (a *Admin) setAuth(ctx context.Context, record *sources.Record, old *sources.Entry, auth []credentials.Auth) (warnings []string, err error) {
	if record.Config.Credentials.Auth, err = completeAuth(record.Config.Kind, auth, record.Schemes); err != nil {
		return nil, err
	}
	if err := a.checkFolder(record.Config, nil); err != nil {
		return nil, err
	}
	if err := a.bind(ctx, record.Config, record.Origins); err != nil {
		return nil, err
	}
	record.Named = union(record.Named, authOrigins(record.Config.Credentials.Auth))
	if len(auth) == 0 || endsLogin(old.Config.Credentials, record.Config.Credentials) {
		warnings = a.lostLoginWarnings(ctx, old.Config, record.Config)
		return warnings, a.logoutAll(ctx, record.Config.Namespace)
	}
	return nil, nil
}

func droppedMarks(was, now sources.Config) []string {
	warnings := []string{}
	if was.PerCaller && !now.PerCaller {
		warnings = append(warnings, "it is no longer per caller, so every caller now uses its shared credential")
	}
	if dropped := union(without(was.Writes, now.Writes), without(was.Sensitive, now.Sensitive)); len(dropped) > 0 {
		warnings = append(warnings, "these are no longer marked as writes or as sensitive: "+strings.Join(dropped, ", "))
	}
	return warnings
}

// patternWarnings warns of the owner's patterns that match no tool, and of reads that cover a tool whose method says otherwise.
func patternWarnings(config sources.Config, tools []sources.Tool) []string {
	warnings := idleAmong(slices.Concat(config.Reads, config.Writes, config.Sensitive), config.Namespace, tools)
	var risky []string
	for _, t := range tools {
		changes := slices.Contains([]string{http.MethodPut, http.MethodPatch, http.MethodDelete}, t.Method)
		if changes && policy.Grants(config.Reads, config.Namespace, &t) && !policy.Limits(config.Writes, config.Namespace, &t) {
			risky = append(risky, t.Name)
		}
	}
	if len(risky) > 0 {
		warnings = append(warnings, fmt.Sprintf("a PUT, PATCH or DELETE counts as a read, and needs no approval, in %s: %s", plural(len(risky), "tool"), strings.Join(risky[:min(len(risky), 5)], ", ")))
	}
	return warnings
}
