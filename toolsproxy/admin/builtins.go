package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

type prepare = func(context.Context, toolsproxy.Caller, sources.Value) (*toolsproxy.Plan, error)

func (a *Admin) builtins() []toolsproxy.Builtin {
	tool := func(name, summary string, readOnly bool, input, output *sources.Schema, p prepare) toolsproxy.Builtin {
		return toolsproxy.Builtin{
			Tool:        sources.Tool{Name: name, Summary: summary, ReadOnly: readOnly},
			Description: sources.Description{Text: summary, Input: input, Output: output},
			Prepare:     p,
		}
	}
	byNamespace := func(plan func(context.Context, toolsproxy.Caller, string) (*toolsproxy.Plan, error)) prepare {
		return func(ctx context.Context, caller toolsproxy.Caller, args sources.Value) (*toolsproxy.Plan, error) {
			namespace, _ := args.Get("namespace")
			return plan(ctx, caller, namespace.Text)
		}
	}
	namespace := field("namespace", text("The first part of the source's ids, like shop"))
	tools := []toolsproxy.Builtin{
		tool("sources.list", "List the sources", true, object(nil, namespace), listOf(sourceInfoSchema()), byNamespace(a.planList)),
		tool("sources.refresh", "Load a source again, and report what changed", false, object([]string{"namespace"}, namespace), addedSchema(), byNamespace(a.planRefresh)),
		tool("sources.remove", "Remove a source", false, object([]string{"namespace"}, namespace), nil, byNamespace(a.planRemove)),
		tool("runs.result", "Get the whole result of an earlier run", true, object([]string{"runId"}, field("runId", text(""))), nil, a.planResult),
	}
	for _, kind := range a.apiKinds() {
		name := kind.Name()
		tools = append(tools, tool(name+".addSource", "Add or connect a new "+name+" API as a source", false, addSchema(kind, namespace), addedSchema(),
			func(ctx context.Context, caller toolsproxy.Caller, args sources.Value) (*toolsproxy.Plan, error) {
				source, err := parseSource(name, args)
				if err != nil {
					return nil, err
				}
				return a.planAdd(ctx, caller, source)
			}))
	}
	return tools
}

func (a *Admin) planList(_ context.Context, caller toolsproxy.Caller, namespace string) (*toolsproxy.Plan, error) {
	return &toolsproxy.Plan{Action: "List the sources", Run: func(ctx context.Context, _ toolsproxy.Consent) (*sources.Result, error) {
		infos, err := a.opts.Proxy.Sources(ctx, caller)
		if err != nil {
			return nil, err
		}
		picked := []toolsproxy.SourceInfo{}
		for _, info := range infos {
			if namespace == "" || info.Namespace == namespace {
				picked = append(picked, info)
			}
		}
		return resultOf(picked)
	}}, nil
}

func (a *Admin) planResult(_ context.Context, caller toolsproxy.Caller, args sources.Value) (*toolsproxy.Plan, error) {
	id, _ := args.Get("runId")
	return &toolsproxy.Plan{Action: "Read the result of a run", Run: func(ctx context.Context, consent toolsproxy.Consent) (*sources.Result, error) {
		value, err := a.opts.Runs.Result(ctx, caller, id.Text)
		if err != nil {
			return nil, err
		}
		namespaces, sensitive, err := a.opts.Runs.Provenance(ctx, id.Text)
		if err == nil {
			err = consent.Carry(ctx, namespaces, sensitive)
		}
		if err != nil {
			return nil, err
		}
		result := &sources.Result{JSON: value.JSON, Masked: bytes.Contains(value.JSON, []byte(credentials.Marker))}
		for _, blob := range value.Blobs {
			result.Blobs = append(result.Blobs, sources.Blob(blob))
		}
		return result, nil
	}}, nil
}

func resultOf(value any) (*sources.Result, error) {
	data, err := json.Marshal(value)
	return &sources.Result{JSON: data}, err
}

// parseSource reads the checked arguments of an addSource.
func parseSource(kind string, args sources.Value) (NewSource, error) {
	source := NewSource{Config: sources.Config{Kind: kind}}
	config := &source.Config
	if headers, ok := args.Get("headers"); ok && headers.Kind == sources.Object {
		source.Headers = map[string]string{}
		for _, header := range headers.Members {
			source.Headers[header.Name] = header.Value.Text
		}
	}
	for _, arg := range args.Members {
		var err error
		if arg.Value.Kind == sources.Null {
			continue
		}
		switch arg.Name {
		case "namespace":
			config.Namespace = arg.Value.Text
		case "baseUrl":
			config.BaseURL = strings.TrimSpace(arg.Value.Text)
		case "url":
			config.Location = strings.TrimSpace(arg.Value.Text)
			err = checkURL(config.Location)
		case "spec":
			config.Location, source.Document, err = parseSpec(arg.Value)
		case "include":
			config.Include = stringsOf(arg.Value)
		case "exclude":
			config.Exclude = stringsOf(arg.Value)
		case "auth":
			config.Credentials.Auth, err = parseAuth(arg.Value)
		}
		if err != nil {
			return source, err
		}
	}
	if config.Location == "" && source.Document == nil {
		return source, sources.Errorf(sources.ArgumentError, "the source's spec or url is null")
	}
	return source, nil
}

func parseSpec(spec sources.Value) (location string, document []byte, err error) {
	switch trimmed := strings.TrimSpace(spec.Text); {
	case spec.Kind == sources.Bytes:
		return "", append([]byte{}, spec.Blob.Data...), nil
	case spec.Kind != sources.String:
		return "", spec.JSON(), nil
	case isURL(trimmed) && !strings.Contains(trimmed, "\n"):
		return trimmed, nil, nil
	case trimmed != "" && !strings.ContainsAny(trimmed, "\n{< "):
		return "", nil, sources.Errorf(sources.SourceError,
			"spec must be an http or https URL, the text of an OpenAPI document, or an object. A script can't read a file").With(hint.AddSource, "")
	}
	return "", []byte(spec.Text), nil
}

func stringsOf(value sources.Value) []string {
	if value.Kind == sources.String {
		return []string{value.Text}
	}
	list := []string{}
	for _, item := range value.Items {
		list = append(list, item.Text)
	}
	return list
}

func parseAuth(value sources.Value) ([]credentials.Auth, error) {
	if value.Kind != sources.Array {
		value = sources.Value{Kind: sources.Array, Items: []sources.Value{value}}
	}
	auth := []credentials.Auth{}
	dec := json.NewDecoder(bytes.NewReader(value.JSON()))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&auth); err != nil {
		return nil, sources.Errorf(sources.ArgumentError,
			`auth names a secret that a person stored, and never holds one, like {type: "bearer", secret: "shop_key"}: %s`, strings.TrimPrefix(err.Error(), "json: ")).With(hint.SetSecret, "")
	}
	return auth, nil
}
