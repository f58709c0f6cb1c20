package admin

import (
	"fmt"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

// A replacement says what became of the settings of a source that is added again, where the new one leaves them out.
type replacement struct {
	kept, dropped []string
	// keptCredential says that the source has a credential that nobody gave for this document.
	keptCredential bool
}

// replace looks at the settings that the draft leaves out. With keep, it takes them from the old source.
func (d *draft) replace(keep bool) (r replacement) {
	if d.old == nil {
		return r
	}
	was, now := &d.old.Config, &d.config
	leftOut := func(name string, takeOver func()) {
		if keep && takeOver != nil {
			takeOver()
			r.kept = append(r.kept, name)
		} else {
			r.dropped = append(r.dropped, name)
		}
	}
	for _, s := range settings() {
		switch old := s.text(was); {
		case old == "" || s.text(now) != "":
		case s.name == "per caller":
			leftOut(s.name, func() { s.copy(now, was) })
		default:
			leftOut(fmt.Sprintf("%s (%s)", s.name, old), func() { s.copy(now, was) })
		}
	}
	if len(was.Credentials.Auth) > 0 && len(now.Credentials.Auth) == 0 {
		leftOut("the credential", func() { now.Credentials.Auth, r.keptCredential = was.Credentials.Auth, true })
	}
	if was.Credentials.Headers != nil && now.Credentials.Headers == nil {
		leftOut("the headers", func() { now.Credentials.Headers, r.keptCredential = was.Credentials.Headers, true })
	}
	if len(was.Env)+len(was.SecretEnv) > 0 && len(now.Env)+len(now.SecretEnv) == 0 {
		leftOut("the program's environment", nil)
	}
	if extra := len(was.Credentials.Auth) - len(now.Credentials.Auth); extra > 0 && len(now.Credentials.Auth) > 0 {
		leftOut(plural(extra, "further credential"), nil)
	}
	if back := without(was.Exclude, now.Exclude); len(back) > 0 && len(now.Exclude) > 0 {
		leftOut("a part of exclude ("+strings.Join(back, " ")+")", nil)
	}
	return r
}

// checkSwitch is the rule of [Admin.ChangeCredential] for a source that is replaced.
func (d draft) checkSwitch() error {
	for _, auth := range d.config.Credentials.Auth {
		if d.old != nil && switchesSecret(d.old.Config.Credentials.Auth, auth) {
			return sources.Errorf(sources.ArgumentError, "the secret `%s` was given for another sort of credential. Give a value under a new name", auth.Secret)
		}
	}
	return nil
}

// check refuses to take a credential that was kept to an origin that it wasn't given for.
func (r replacement) check(l *loaded) error {
	if moved := l.movedTo(); r.keptCredential && len(moved) > 0 {
		return sources.Errorf(sources.ArgumentError, "this sends calls to %s, and the credential or headers of %s were not given for that. "+
			"To take them there, first set the source's base URL. Otherwise remove the source, and add it anew", strings.Join(moved, ", "), l.config.Namespace)
	}
	return nil
}

func (r replacement) addTo(added *Added) *Added {
	if added == nil {
		return nil
	}
	added.Kept = r.kept
	if len(r.dropped) > 0 {
		added.Warnings = append([]string{"replacing the source drops these settings: " + strings.Join(r.dropped, ", ")}, added.Warnings...)
	}
	return added
}

// unmask puts the old source's URLs in place of the masked ones that a form has sent back.
func (d *draft) unmask() {
	if d.old == nil {
		return
	}
	if was := d.old.Config.Location; d.config.Location == credentials.MaskURL(was) {
		d.config.Location = was
	}
	if was := d.old.Config.BaseURL; d.config.BaseURL == credentials.MaskURL(was) {
		d.config.BaseURL = was
	}
}

// checkUnmasked refuses a URL that was copied from a page.
func checkUnmasked(config sources.Config) error {
	if strings.Contains(config.Location+config.BaseURL, credentials.Marker) {
		return sources.Errorf(sources.ArgumentError, "the URL has %s in the place of a key. Type the key there", credentials.Marker)
	}
	return nil
}
