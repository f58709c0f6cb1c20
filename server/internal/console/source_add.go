package console

import (
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// addSourcePath has a dash, which no source's name can.
const addSourcePath = "/sources/add-new"

type sourceForm struct {
	credentialForm
	Preview *admin.Added
}

func (req *request) sourceForm() error { return req.showSourceForm(nil) }

func (req *request) showSourceForm(preview *admin.Added) error {
	for _, name := range []string{"location", "baseUrl"} {
		if u, err := url.Parse(req.field(name)); err == nil && u.User != nil {
			u.User = nil // a password is never sent back
			req.r.PostForm.Set(name, u.String())
		}
	}
	form, err := req.credentialForm()
	if err != nil {
		return err
	}
	return req.show("source_add", "Add a source", sourceForm{form, preview})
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
		err = req.admin.WithNewSecrets(req.ctx, req.newSecrets(source.Config.Credentials.Auth), !preview, func() (err error) {
			added, err = load(req.ctx, source)
			return err
		})
	}
	switch {
	case err != nil:
		return req.retry(err, (*request).sourceForm)
	case preview:
		return req.showSourceForm(added)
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
