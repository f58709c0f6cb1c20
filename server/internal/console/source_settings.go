package console

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

// Each field of the settings form has a hidden twin, whose name starts with this. It says what the field was filled with.
const shownPrefix = "was."

// A settingsForm is a source's settings, by the names of their fields.
type settingsForm struct {
	Stored, Values url.Values
	Failed         bool
}

func fieldsOfSettings(c sources.Config) url.Values {
	fields := url.Values{"baseUrl": {credentials.MaskURL(c.BaseURL)}, "description": {c.Description}, "timeout": {""}, "atOnce": {""}, "perCaller": {""}}
	for name, patterns := range map[string][]string{"include": c.Include, "exclude": c.Exclude, "reads": c.Reads, "writes": c.Writes, "sensitive": c.Sensitive} {
		fields.Set(name, strings.Join(patterns, " "))
	}
	if c.Timeout > 0 {
		fields.Set("timeout", c.Timeout.String())
	}
	if c.AtOnce > 0 {
		fields.Set("atOnce", strconv.Itoa(c.AtOnce))
	}
	if c.PerCaller {
		fields.Set("perCaller", "on")
	}
	return fields
}

func settingsOfFields(fields url.Values) (c sources.Config, err error) {
	field := func(name string) string { return strings.TrimSpace(fields.Get(name)) }
	c = sources.Config{
		BaseURL: field("baseUrl"), Description: field("description"), PerCaller: field("perCaller") != "",
		Include: words(field("include")), Exclude: words(field("exclude")),
		Reads: words(field("reads")), Writes: words(field("writes")), Sensitive: words(field("sensitive")),
	}
	if text := field("timeout"); text != "" {
		if c.Timeout, err = time.ParseDuration(text); err != nil || c.Timeout <= 0 {
			return c, fmt.Errorf("the timeout can't be %.40q. Give a number with its unit, like 30s or 2m, or leave it empty", text)
		}
	}
	if text := field("atOnce"); text != "" {
		if c.AtOnce, err = strconv.Atoi(text); err != nil || c.AtOnce <= 0 {
			return c, fmt.Errorf("calls at once can't be %.40q. Give a whole number from 1 up, or leave it empty", text)
		}
	}
	return c, nil
}

// sentSettings returns what the form was filled with, and what it came back with. What it has no field for is as it is stored.
func (req *request) sentSettings(stored sources.Config) (shown, typed url.Values) {
	shown, typed = fieldsOfSettings(stored), fieldsOfSettings(stored)
	for name := range shown {
		hasTwin := req.r.PostForm.Has(shownPrefix + name)
		if hasTwin {
			shown.Set(name, req.field(shownPrefix+name))
		}
		if req.r.PostForm.Has(name) || hasTwin && name == "perCaller" { // a box that isn't ticked is not sent
			typed.Set(name, req.field(name))
		} else {
			typed.Set(name, shown.Get(name))
		}
	}
	return shown, typed
}

// settingsForm has the stored settings. After a failure, those that the person changed are as they typed them.
func (req *request) settingsForm(stored sources.Config) settingsForm {
	form := settingsForm{Stored: fieldsOfSettings(stored), Values: fieldsOfSettings(stored), Failed: strings.HasSuffix(req.r.Pattern, "/settings")}
	if form.Failed {
		shown, typed := req.sentSettings(stored)
		for name := range typed {
			if typed.Get(name) != shown.Get(name) {
				form.Values.Set(name, typed.Get(name))
			}
		}
		form.Values.Set("baseUrl", withoutPassword(form.Values.Get("baseUrl")))
	}
	return form
}

func (req *request) saveSettings() error {
	entry, err := req.sourceInPath()
	if err != nil {
		return err
	}
	name := entry.Config.Namespace
	shownFields, typedFields := req.sentSettings(entry.Config)
	shown, _ := settingsOfFields(shownFields) // the page wrote them
	typed, err := settingsOfFields(typedFields)
	if err != nil {
		return req.retry(err, (*request).source)
	}
	changed, err := req.admin.EditSource(req.ctx, name, shown, typed)
	switch {
	case err != nil:
		return req.retry(err, (*request).source)
	case changed == nil:
		return req.done(sourcePath(name), "The settings of %s are as they were.", name)
	}
	return req.loaded("Saved the settings of", changed)
}
