package credentials

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
)

const (
	maxNameLength = 128
	maxValueSize  = 64 << 10
)

// A Secret is a value, or the place to get one. Exactly one field is set.
type Secret struct {
	Value string `json:"value,omitempty"`
	Env   string `json:"env,omitempty"`
	File  string `json:"file,omitempty"`
	// Command is run without a shell, and prints the value.
	Command []string `json:"command,omitempty"`
}

// kinds names the fields that are set.
func (s Secret) kinds() (kinds []string) {
	for kind, set := range map[string]bool{"value": s.Value != "", "env": s.Env != "", "file": s.File != "", "command": len(s.Command) > 0} {
		if set {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Info describes a secret, without its value.
type Info struct {
	Name    string    `json:"name"`
	Kind    string    `json:"kind"` // "value", "env", "file", "command" or "damaged"
	Origins []string  `json:"origins"`
	Updated time.Time `json:"updated"`
}

// checkName doesn't repeat a bad name, which is often the secret itself.
func checkName(name string) error {
	odd := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("_.-", r) }
	if name == "" || len(name) > maxNameLength || name[0] == '-' || strings.ContainsFunc(name, odd) {
		return toSet("").On(errorf("a secret's name is 1 to %d letters, digits, dots, dashes and underscores, and starts with no dash. "+
			"Give the name, not the value", maxNameLength))
	}
	return nil
}

// tidy checks a secret, and makes it mean the same in every process.
func (s Secret) tidy() (_ Secret, err error) {
	s.Value, err = plainText([]byte(s.Value))
	switch {
	case err != nil:
		return s, errorf("the secret %v", err)
	case len(s.kinds()) == 0:
		return s, errorf("the secret is empty. Give a value, a variable, a file or a command")
	case len(s.kinds()) > 1:
		return s, errorf("a secret is one of a value, a variable, a file and a command. Give only one")
	case len(s.Value) > maxValueSize:
		return s, errorf("the secret is %v", errTooLarge)
	case s.File != "":
		s.File, err = filepath.Abs(s.File)
	case len(s.Command) > 0 && strings.ContainsAny(s.Command[0], "/"+string(filepath.Separator)):
		s.Command = slices.Clone(s.Command)
		s.Command[0], err = filepath.Abs(s.Command[0])
	}
	return s, err
}

// Set stores a secret and binds it to origins. A secret that it replaces keeps its own origins too.
func (v *Vault) Set(ctx context.Context, name string, s Secret, origins []string) error {
	s, err := s.tidy()
	if err != nil {
		return err
	}
	return v.rewrite(ctx, name, origins, func(old *opened[Secret], err error) (*Secret, error) {
		if errors.Is(err, errDamaged) {
			err = nil // setting it again is the cure, and its origins can't be trusted
		}
		return &s, err
	})
}

// Bind lets a secret go to more origins.
func (v *Vault) Bind(ctx context.Context, name string, origins []string) error {
	return v.rewrite(ctx, name, origins, func(old *opened[Secret], err error) (*Secret, error) {
		if old == nil {
			return nil, unusable(name, err, origins...)
		}
		return &old.value, nil
	})
}

// Unbind keeps a secret from going to some of its origins.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) Unbind(ctx context.Context, name string, urls []string) error {
	origins, err := parseOrigins(urls)
	if err := cmp.Or(checkName(name), err); err != nil {
		return err
	}
	record := v.record(name)
	return v.locked(ctx, record, func() error {
		old, err := load[Secret](ctx, v, record)
		if old == nil {
			return unusable(name, err)
		}
		for _, origin := range origins {
			if !slices.Contains(old.origins, origin) {
				return errorf("the secret %s is not bound to %s, so nothing was changed. It goes to %s", name, origin, cmp.Or(strings.Join(old.origins, ", "), "no origin"))
			}
		}
		return v.save(ctx, record, old.value, slices.DeleteFunc(union(old.origins), func(origin string) bool { return slices.Contains(origins, origin) }))
	})
}

// rewrite saves what choose makes of the stored secret, with more origins, unless that is what is stored.
func (v *Vault) rewrite(ctx context.Context, name string, urls []string, choose func(old *opened[Secret], err error) (*Secret, error)) error {
	if err := checkName(name); err != nil {
		return err
	}
	origins, err := parseOrigins(urls)
	if err != nil {
		return err
	}
	// Before the lock, so that only one is ever held.
	if _, err := v.sealingKey(ctx); err != nil {
		return err
	}
	record := v.record(name)
	return v.locked(ctx, record, func() error {
		old, err := load[Secret](ctx, v, record)
		s, err := choose(old, err)
		if err != nil {
			return err
		}
		if old != nil {
			origins = union(origins, old.origins)
		}
		if old != nil && s == &old.value && len(origins) == len(old.origins) {
			return nil
		}
		return v.save(ctx, record, s, origins)
	})
}

// Remove deletes a secret.
func (v *Vault) Remove(ctx context.Context, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	record := v.record(name)
	return v.locked(ctx, record, func() error {
		if _, ok, err := v.opts.Store.Secret(ctx, record); err != nil {
			return err
		} else if !ok {
			return hint.With(errorf("there is no secret named %s", name), hint.List, "secret")
		}
		defer v.Forget()
		return v.opts.Store.DeleteSecret(ctx, record)
	})
}

// List describes the secrets, in order of name.
func (v *Vault) List(ctx context.Context) ([]Info, error) {
	records, err := v.opts.Store.Secrets(ctx)
	if err != nil {
		return nil, err
	}
	infos := []Info{}
	for _, record := range records {
		name, ours := strings.CutPrefix(record.Name, v.record(""))
		if !ours || checkName(name) != nil {
			continue
		}
		var s Secret
		info := Info{Name: name, Kind: "damaged", Origins: union(record.Origins), Updated: record.Updated}
		if err := v.unseal(ctx, record, &s); err == nil {
			info.Kind = strings.Join(s.kinds(), "")
		} else if !errors.Is(err, errDamaged) {
			return nil, err
		}
		infos = append(infos, info)
	}
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return infos, nil
}

// Reveal returns a secret's value, whatever its origins. From then on [Vault.Mask] hides it.
func (v *Vault) Reveal(ctx context.Context, name string) (string, error) {
	s, err := v.secret(ctx, name)
	if s == nil {
		return "", unusable(name, err)
	}
	return v.resolve(ctx, name, s.value)
}

// secret returns nil if there is none of that name.
func (v *Vault) secret(ctx context.Context, name string) (*opened[Secret], error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	return cached[Secret](ctx, v, v.record(name))
}

// unusable explains why a secret didn't load. A nil err means that there is none.
func unusable(name string, err error, origins ...string) error {
	switch {
	case err == nil:
		return toSet(name, origins...).On(errorf("there is no secret named %s", name))
	case errors.Is(err, errDamaged):
		return toSet(name, origins...).On(errorf("the secret %s can't be used: %v", name, err))
	}
	return err
}

// toSet is the hint to store a secret, for the first of the origins.
func toSet(name string, origins ...string) hint.Hint {
	return hint.Hint{Code: hint.SetSecret, Name: name, Origin: cmp.Or(origins...)}
}
