// Package discovery converts a Google Discovery document to OpenAPI.
package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/draft"
)

// A Discovery document lists its scopes, and leaves these unsaid.
const (
	authorizationURL = "https://accounts.google.com/o/oauth2/v2/auth"
	tokenURL         = "https://oauth2.googleapis.com/token"
)

// maxDepth is far beyond the nesting of any real resource or schema.
const maxDepth = 48

// Is reports whether a document, given as its top-level fields, is in this format.
func Is(root rawjson.Fields) bool {
	return root["discoveryVersion"] != nil || strings.HasPrefix(root["kind"].Text(), "discovery#")
}

type converter struct {
	*draft.Document
	name, servicePath string
	common            []draft.Parameter // those of every method
}

// Convert returns the document as OpenAPI. Its errors finish the sentence "The document can't be used: ...".
//
// The server is rootUrl, and each path starts with servicePath, because uploads go to a path outside that.
func Convert(root rawjson.Fields, limit int64) (*draft.Document, error) {
	if root["kind"].Text() == "discovery#directoryList" {
		return nil, errors.New("it is Google's list of APIs. Give the discoveryRestUrl of one of them")
	}
	c := &converter{Document: draft.New(limit), name: root["name"].Text(), servicePath: root["servicePath"].Text()}
	c.Info = draft.Info{Title: cmp.Or(root["title"].Text(), c.name), Version: root["version"].Text(), Description: root["description"].Text()}
	server := root["rootUrl"].Text()
	if server == "" {
		server, c.servicePath = root["baseUrl"].Text(), ""
	}
	// With no server, calls would go to wherever the document was fetched from.
	c.Servers = []draft.Server{{URL: cmp.Or(server, "{rootUrl}")}}
	for name, schema := range root["schemas"].Members() {
		c.Components.Schemas = c.Components.Schemas.With(name, convertSchema(schema, 0))
	}
	c.addSchemes(root)
	for name, p := range root["parameters"].Members() {
		if !isPlumbing(name) {
			c.common = append(c.common, convertParameter(name, p))
		}
	}
	return c.Document, c.addResource(root, nil)
}

// isPlumbing picks out the common parameters that carry credentials or choose the wire format.
func isPlumbing(name string) bool {
	return slices.Contains([]string{
		"$.xgafv", "access_token", "alt", "bearer_token", "callback", "key", "oauth_token", "pp", "prettyPrint", "quotaUser", "uploadType", "upload_protocol", "userIp",
	}, name)
}

func (c *converter) addSchemes(root rawjson.Fields) {
	scopes := map[string]string{}
	for scope, about := range root["auth"].At("oauth2", "scopes").Members() {
		scopes[scope] = about.Get("description").Text()
	}
	if len(scopes) > 0 {
		c.Components.SecuritySchemes["oauth2"] = draft.Scheme{Type: "oauth2", Flows: map[string]draft.Flow{
			"authorizationCode": {AuthorizationURL: authorizationURL, TokenURL: tokenURL, Scopes: scopes},
		}}
	}
	if root["parameters"].Get("key") != nil {
		c.Components.SecuritySchemes["key"] = draft.Scheme{Type: "apiKey", In: "query", Name: "key"}
	}
}

// addResource adds the methods of a resource and of those inside it. names leads to it from the top.
func (c *converter) addResource(resource rawjson.Fields, names []string) error {
	if len(names) > maxDepth {
		return fmt.Errorf("its resources are nested more than %d deep", maxDepth)
	}
	for name, method := range resource["methods"].Members() {
		if err := c.addMethod(cmp.Or(strings.Join(names, "."), c.name), name, method.Fields()); err != nil {
			return err
		}
	}
	for name, inner := range resource["resources"].Members() {
		if err := c.addResource(inner.Fields(), append(names, name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) addMethod(group, name string, method rawjson.Fields) error {
	verb, path := strings.ToUpper(method["httpMethod"].Text()), c.fromRoot(method["path"].Text())
	if verb == "" || !method["path"].IsString() {
		c.Skip(group+"."+name, "it has no httpMethod or no path")
		return nil
	}
	// Many methods share a path such as v1/{+name}. A fragment tells them apart, and is never sent.
	if strings.Contains(path, "{+") || c.Has(verb, path) {
		path += "#" + group + "." + name
	}
	op := draft.Operation{
		ID: name, Tags: []string{group}, Description: cmp.Or(method["description"].Text(), name), Deprecated: method["deprecated"].Flag(),
		Parameters: c.parameters(method),
	}
	if request := method["request"]; request.IsObject() {
		op.Body = draft.NewBody("application/json", convertSchema(request, 0))
	}
	if upload := method["mediaUpload"].At("protocols", "simple", "path").Text(); upload != "" {
		op.Upload = c.fromRoot(upload)
		op.Description += "\n\nTo upload content, pass it as media."
	}
	addResponse(&op, method)
	if scopes := method["scopes"].Texts(); len(scopes) > 0 {
		op.Description += "\n\nIt needs one of these scopes: " + strings.Join(scopes, ", ")
		for _, scope := range scopes {
			op.Security = append(op.Security, map[string][]string{"oauth2": {scope}})
		}
	}
	return c.Add(verb, path, op)
}

func (c *converter) fromRoot(path string) string {
	if strings.HasPrefix(path, "/") {
		return path
	}
	return "/" + strings.TrimPrefix(strings.Trim(c.servicePath, "/")+"/"+path, "/")
}

// parameters lists the required ones in their documented order, then the others.
func (c *converter) parameters(method rawjson.Fields) (list []draft.Parameter) {
	for name, p := range method["parameters"].Members() {
		list = append(list, convertParameter(name, p))
	}
	rank := map[string]int{}
	for i, name := range slices.Backward(method["parameterOrder"].Texts()) {
		rank[name] = i - len(list)
	}
	slices.SortStableFunc(list, func(a, b draft.Parameter) int { return rank[a.Name] - rank[b.Name] })
	own := method["parameters"].Fields()
	for _, p := range c.common {
		if own[p.Name] == nil {
			list = append(list, p)
		}
	}
	if version := method["apiVersion"].Text(); version != "" {
		list = append(list, draft.Parameter{Name: "X-Goog-Api-Version", In: "header", Required: true, Schema: only(version)})
	}
	return list
}

// addResponse also adds the parameter that asks for a download. A method with no other answer always downloads.
func addResponse(op *draft.Operation, method rawjson.Fields) {
	content := map[string]draft.Media{}
	if response := method["response"]; response.IsObject() {
		content["application/json"] = draft.Media{Schema: convertSchema(response, 0)}
	}
	if method["supportsMediaDownload"].Flag() {
		alt := draft.Parameter{Name: "alt", In: "query", Required: true, Schema: only("media")}
		if len(content) > 0 {
			alt.Required, alt.Schema = false, rawjson.Value(`{"type":"string","enum":["json","media"]}`)
			alt.Description = `"media" downloads the content, and the call resolves to that.`
		}
		op.Parameters = append(op.Parameters, alt)
		content["application/octet-stream"] = draft.Media{Schema: draft.Binary()}
	}
	op.Responses = map[string]draft.Body{"200": {Content: content}}
}
