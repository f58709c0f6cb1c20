package console

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// addSourcePath has a dash, which no source's name can.
const addSourcePath = "/sources/add-new"

type sourceForm struct {
	credentialForm
	Preview *admin.Added
	Lists   []namedList
}

// sourceForm comes filled in for a source that is to be replaced.
func (req *request) sourceForm() error {
	if name := req.query("replace"); name != "" && req.r.Method == http.MethodGet {
		old, err := req.findSource(name)
		if err != nil {
			return err
		}
		if old != nil {
			req.r.PostForm = url.Values{"name": {name}, "location": {credentials.MaskURL(old.Config.Location)}, "kind": {old.Config.Kind}, "replace": {"on"}}
		}
	}
	return req.showSourceForm(nil)
}

func (req *request) showSourceForm(preview *admin.Added) error {
	for _, name := range []string{"location", "baseUrl"} {
		if address := req.field(name); address != "" {
			req.r.PostForm.Set(name, withoutPassword(address))
			req.problem = replaceKeys(req.problem, credentials.KeysIn(address), func(text string) []string { return []string{text} })
		}
	}
	fields, err := req.credentialForm()
	if err != nil {
		return err
	}
	form := sourceForm{credentialForm: fields, Preview: preview}
	if preview != nil {
		form.Lists = listsOf(preview)
	}
	return req.show("source_add", "Add a source", form)
}

func (req *request) addSource() error {
	preview, load := req.field("do") != "add", req.admin.AddSource
	if preview {
		load = req.admin.PreviewSource
	}
	source, err := req.newSource()
	if err == nil && !preview {
		err = req.checkReplace(source.Config.Namespace)
	}
	var added *admin.Added
	if err == nil {
		added, err = load(req.ctx, source)
	}
	switch {
	case err != nil:
		return req.retry(err, (*request).sourceForm)
	case preview:
		return req.showSourceForm(added)
	case added.Added != nil:
		return req.loaded("Replaced", added)
	}
	return req.loaded("Added", added)
}

func (req *request) checkReplace(namespace string) error {
	old, err := req.findSource(namespace)
	if old != nil && req.field("replace") == "" {
		return fmt.Errorf("there is already a source named %s. Pick another name, or tick “Replace” under More options", namespace)
	}
	return err
}

func (req *request) newSource() (source admin.NewSource, err error) {
	source.Config = sources.Config{
		Namespace: req.field("name"), Kind: req.field("kind"), Location: req.field("location"), BaseURL: req.field("baseUrl"),
		Include: words(req.field("include")), Exclude: words(req.field("exclude")), PerCaller: req.field("perCaller") != "",
	}
	source.Config.Credentials.Auth = req.auth(source.Config.Namespace)
	source.Secrets, source.Keep = req.newSecrets(source.Config.Credentials.Auth), true
	upload, err := req.upload()
	if err != nil {
		return source, err
	}
	given, location := 0, source.Config.Location
	for _, present := range []bool{location != "", req.field("document") != "", upload != nil} {
		if present {
			given++
		}
	}
	switch {
	case given != 1:
		return source, errors.New("give exactly one of a URL, a file and a pasted document")
	case upload != nil:
		source.Document = upload
	case location == "":
		source.Document = []byte(req.r.PostForm.Get("document"))
	}
	return source, nil
}

// upload returns nil if no file was chosen.
func (req *request) upload() ([]byte, error) {
	if req.r.MultipartForm == nil || len(req.r.MultipartForm.File["file"]) == 0 {
		return nil, nil
	}
	file, err := req.r.MultipartForm.File["file"][0].Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
