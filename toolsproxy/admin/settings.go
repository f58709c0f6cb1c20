package admin

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

// A setting is a part of a source's configuration that a form can show and change.
type setting struct {
	name string
	// text is the value as a person may see it, and is empty if there is none.
	text func(*sources.Config) string
	copy func(to, from *sources.Config)
}

func settingOf[T any](name string, field func(*sources.Config) *T, text func(T) string) setting {
	return setting{
		name: name,
		text: func(c *sources.Config) string { return text(*field(c)) },
		copy: func(to, from *sources.Config) { *field(to) = *field(from) },
	}
}

func unlessZero[T comparable](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}

func settings() []setting {
	type config = sources.Config
	list := func(patterns []string) string { return strings.Join(patterns, " ") }
	return []setting{
		settingOf("base URL", func(c *config) *string { return &c.BaseURL }, credentials.MaskURL),
		settingOf("description", func(c *config) *string { return &c.Description }, strings.TrimSpace),
		settingOf("include", func(c *config) *[]string { return &c.Include }, list),
		settingOf("exclude", func(c *config) *[]string { return &c.Exclude }, list),
		settingOf("reads", func(c *config) *[]string { return &c.Reads }, list),
		settingOf("writes", func(c *config) *[]string { return &c.Writes }, list),
		settingOf("sensitive", func(c *config) *[]string { return &c.Sensitive }, list),
		settingOf("timeout", func(c *config) *time.Duration { return &c.Timeout }, unlessZero),
		settingOf("at once", func(c *config) *int { return &c.AtOnce }, unlessZero),
		settingOf("per caller", func(c *config) *bool { return &c.PerCaller }, unlessZero),
	}
}

// EditSource is [Admin.SetSource] for a form, which was filled with shown and came back as typed. It changes only
// the settings in which those differ, and returns nil if there is nothing to change.
// It refuses to overwrite a setting that someone else has changed since it was shown.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) EditSource(ctx context.Context, namespace string, shown, typed sources.Config) (*Added, error) {
	if err := a.mayChange(); err != nil {
		return nil, err
	}
	old, err := a.Source(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var touched []setting
	var conflicts []string
	for _, s := range settings() {
		switch was, now := s.text(&shown), s.text(&old.Config); {
		case !s.differs(&shown, &typed) || !s.differs(&old.Config, &typed):
		case now != was:
			conflicts = append(conflicts, fmt.Sprintf("%s is now %q", s.name, now))
		default:
			touched = append(touched, s)
		}
	}
	if len(conflicts) > 0 {
		return nil, sources.Errorf(sources.SourceError, "someone else changed %s meanwhile: %s. Nothing was stored. Save again to overwrite that", namespace, strings.Join(conflicts, ", "))
	}
	if len(touched) == 0 {
		return nil, nil
	}
	return a.setSource(ctx, old, SourceChange{Change: func(c *sources.Config) {
		for _, s := range touched {
			s.copy(c, &typed)
		}
	}})
}

// differs compares the values themselves, since two base URLs may differ only in a key that is masked.
func (s setting) differs(x, y *sources.Config) bool {
	var one, other sources.Config
	s.copy(&one, x)
	s.copy(&other, y)
	return !sameJSON(one, other)
}
