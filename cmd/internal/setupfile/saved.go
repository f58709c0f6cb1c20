package setupfile

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (r *reader) script(name, n *yaml.Node) toolsproxy.Script {
	s, ways := toolsproxy.Script{Name: name.Value}, 0
	r.fields(n, "a script", fieldSet{
		"description": r.into(&s.Description, "description"),
		"code":        func(n *yaml.Node) { s.Code, ways = r.text(n, "code"), ways+1 },
		"file": func(n *yaml.Node) {
			code, err := r.readText(r.path(r.text(n, "file")))
			if s.Code, ways = string(code), ways+1; err != nil {
				r.problem(n, "%v", err)
			}
		},
		"input": func(n *yaml.Node) { s.Input = r.value(n, 0).JSON() },
		"allow": func(n *yaml.Node) {
			for _, item := range r.items(n) {
				s.Allow = append(s.Allow, r.allowed(item))
			}
		},
		"maxWrites": func(n *yaml.Node) {
			if s.MaxWrites, _ = strconv.Atoi(r.text(n, "maxWrites")); s.MaxWrites < 1 {
				r.problem(n, "maxWrites is a whole number from 1 up")
			}
		},
	})
	if ways != 1 {
		r.problem(name, "%s needs a file or code, and not both", name.Value)
	}
	return s
}

func (r *reader) allowed(n *yaml.Node) string {
	if n.Kind != yaml.MappingNode {
		return r.text(n, "an item of allow")
	}
	var pattern, when string
	r.fields(n, "an item of allow", fieldSet{"pattern": r.into(&pattern, "pattern"), "when": r.into(&when, "when")})
	if len(n.Content) > 2 { // an empty condition is then refused
		return pattern + " when " + when
	}
	return pattern
}

func (r *reader) schedule(name, n *yaml.Node) admin.Schedule {
	s := admin.Schedule{Name: name.Value}
	r.fields(n, "a schedule", fieldSet{
		"script": r.into(&s.Script, "script"), "cron": r.into(&s.Cron, "cron"), "timezone": r.into(&s.Timezone, "timezone"),
		"input":  func(n *yaml.Node) { s.Input = r.value(n, 0).JSON() },
		"paused": r.flag(&s.Paused, "paused"),
		"approvalTime": func(n *yaml.Node) {
			if s.ApprovalTime, _ = time.ParseDuration(r.text(n, "approvalTime")); s.ApprovalTime <= 0 {
				r.problem(n, "approvalTime is a duration with its unit, like 30m or 48h")
			}
		},
	})
	if s.Script == "" || s.Cron == "" {
		r.problem(name, "%s needs a script and a cron", name.Value)
	}
	return s
}

// value reads YAML as JSON. What isn't written as JSON would write it, such as a date or 010, stays text.
func (r *reader) value(n *yaml.Node, depth int) (v sources.Value) {
	const maxDepth = 100
	switch {
	case depth > maxDepth:
		r.problem(n, "a value is nested too deeply, or holds itself")
	case n.Kind == yaml.MappingNode:
		v.Kind = sources.Object
		r.entries(n, "a value", func(key, value *yaml.Node) {
			v.Members = append(v.Members, sources.Member{Name: key.Value, Value: r.value(value, depth+1)})
		})
	case n.Kind == yaml.SequenceNode:
		v.Kind = sources.Array
		for _, item := range r.items(n) {
			v.Items = append(v.Items, r.value(item, depth+1))
		}
	case !isNull(n):
		if plain, err := sources.ParseValue([]byte(n.Value)); err == nil && n.Tag != "!!str" {
			return plain
		}
		v = sources.Value{Kind: sources.String, Text: r.text(n, "a value")}
	}
	return v
}

type script struct {
	Description string   `json:"description,omitempty" yaml:"description,omitempty"`
	Input       jsonText `json:"input,omitempty" yaml:"input,omitempty"`
	Allow       []string `json:"allow,omitempty" yaml:"allow,omitempty"`
	MaxWrites   int      `json:"maxWrites,omitempty" yaml:"maxWrites,omitempty"`
	Code        code     `json:"code" yaml:"code"`
}

type schedule struct {
	Script       string   `json:"script" yaml:"script"`
	Cron         string   `json:"cron" yaml:"cron"`
	Timezone     string   `json:"timezone" yaml:"timezone"`
	Input        jsonText `json:"input,omitempty" yaml:"input,omitempty"`
	ApprovalTime string   `json:"approvalTime" yaml:"approvalTime"`
	Paused       bool     `json:"paused,omitempty" yaml:"paused,omitempty"`
}

func (f *File) addSaved(setup admin.Setup) {
	f.Scripts, f.Schedules = map[string]script{}, map[string]schedule{}
	for _, s := range setup.Scripts {
		f.Scripts[s.Name] = script{s.Description, jsonText(s.Input), s.Allow, s.MaxWrites, code(s.Code)}
	}
	for _, s := range setup.Schedules {
		f.Schedules[s.Name] = schedule{s.Script, s.Cron, s.Timezone, jsonText(s.Input), s.ApprovalTime.String(), s.Paused}
	}
}

// code must come back byte for byte, since a grant is for that.
type code string

func (c code) MarshalYAML() (any, error) { return textNode(string(c)), nil }

// textNode is a block only where reading would leave every line as it is.
func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if string(plainIndents([]byte(text))) != text || strings.TrimLeft(text, " \t\n") != text || strings.ContainsAny(text, "\u0085\u2028\u2029") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

type jsonText json.RawMessage

func (j jsonText) MarshalJSON() ([]byte, error) { return j, nil }

func (j jsonText) MarshalYAML() (any, error) {
	value, err := sources.ParseValue(j)
	return nodeOf(value), err
}

func nodeOf(v sources.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	switch v.Kind {
	case sources.Object:
		for _, member := range v.Members {
			n.Content = append(n.Content, textNode(member.Name), nodeOf(member.Value))
		}
	case sources.Array:
		n.Kind = yaml.SequenceNode
		for _, item := range v.Items {
			n.Content = append(n.Content, nodeOf(item))
		}
	case sources.String:
		return textNode(v.Text)
	default:
		n.Kind, n.Value = yaml.ScalarNode, string(v.JSON())
	}
	return n
}
