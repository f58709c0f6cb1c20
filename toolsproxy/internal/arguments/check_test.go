package arguments_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/arguments"
)

type schema = sources.Schema

func of(types ...string) *schema    { return &schema{Types: types} }
func ref(name string) *schema       { return &schema{Ref: name} }
func oneOf(all ...*schema) *schema  { return &schema{OneOf: all} }
func allOf(all ...*schema) *schema  { return &schema{AllOf: all} }
func arrayOf(items *schema) *schema { return &schema{Types: []string{"array"}, Items: items} }

func constant(value string) *schema {
	return &schema{Types: []string{"string"}, Enum: []json.RawMessage{[]byte(value)}}
}

// prop is a property, which is required if its name ends in "!".
func prop(name string, s *schema) sources.Property { return sources.Property{Name: name, Schema: s} }

func object(properties ...sources.Property) *schema {
	s := of("object")
	for _, p := range properties {
		name, required := strings.CutSuffix(p.Name, "!")
		if s.Properties = append(s.Properties, prop(name, p.Schema)); required {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

func input(properties ...sources.Property) *schema {
	s := object(properties...)
	s.Closed = true
	return s
}

func body(s *schema) *schema { return input(prop("body", s)) }

func resolve(name string) *schema { return named[name] }

var named = map[string]*schema{
	"Id":   {Types: []string{"integer"}, ReadOnly: true},
	"Base": object(prop("id", ref("Id")), prop("name", of("string"))),
	"Node": object(prop("n", of("integer")), prop("next", ref("Node"))),
	"Loop": allOf(ref("Loop"), oneOf(ref("Loop"), ref("Loop"))),
	"Pet":  oneOf(ref("Cat"), ref("Dog")),
	"Cat":  allOf(ref("Pet"), object(prop("kind!", constant(`"cat"`)), prop("lives!", of("integer")))),
	"Dog":  allOf(ref("Pet"), object(prop("kind!", constant(`"dog"`)), prop("tricks!", arrayOf(of("string"))))),
}

func parse(t testing.TB, text string, blobs ...sources.Blob) sources.Value {
	t.Helper()
	value, err := sources.ParseValue([]byte(text), blobs...)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestTakes(t *testing.T) {
	for name, c := range map[string]struct {
		input      *schema
		args, want string // want is empty for no change
	}{
		"digits for an integer":   {input(prop("n", of("integer"))), `{"n":"12345678901234567891"}`, `{"n":12345678901234567891}`},
		"digits with zeros ahead": {input(prop("n", of("integer"))), `{"n":"007"}`, ""},
		"a whole float":           {input(prop("n", of("integer"))), `{"n":1e+21}`, ""},
		"a number for a string":   {input(prop("s", of("string"))), `{"s":1.50}`, `{"s":"1.50"}`},
		"text for a boolean":      {input(prop("b", of("boolean"))), `{"b":"false"}`, `{"b":false}`},
		"one value for a list":    {input(prop("a", arrayOf(of("integer")))), `{"a":"1"}`, `{"a":[1]}`},
		"deep in a cycle":         {body(ref("Node")), `{"body":{"next":{"next":{"n":"1"}}}}`, `{"body":{"next":{"next":{"n":1}}}}`},
		"in a map":                {body(&schema{Additional: of("string")}), `{"body":{"a":1}}`, `{"body":{"a":"1"}}`},
		"either type":             {input(prop("v", oneOf(of("integer"), of("string")))), `{"v":"5"}`, ""},
		"a stale enum":            {input(prop("s", constant(`"a"`))), `{"s":"newer"}`, ""},
		"an enum of another type": {input(prop("s", constant(`1`))), `{"s":1}`, ""},
		"an undeclared field":     {body(ref("Base")), `{"body":{"newer":1}}`, ""},
		"null in a body":          {body(object(prop("a!", of("string")))), `{"body":{"a":null}}`, ""},
		"read-only by name":       {body(allOf(ref("Base"), &schema{Required: []string{"id"}})), `{"body":{}}`, ""},
		"required with a default": {body(object(prop("a!", &schema{Default: []byte("1")}))), `{"body":{}}`, ""},
		"a required name that is not declared": {
			body(&schema{Properties: named["Base"].Properties, Required: []string{"gone"}}), `{"body":{}}`, "",
		},
		"required beside alternatives": {body(&schema{OneOf: []*schema{ref("Base")}, Required: []string{"id"}}), `{"body":{}}`, ""},
		"parts that disagree":          {body(allOf(of("object"), of("string"))), `{"body":"x"}`, ""},
		"a dangling name":              {body(ref("Gone")), `{"body":[1]}`, ""},
		"a type of itself":             {body(ref("Loop")), `{"body":1}`, ""},
		"a subtype":                    {body(ref("Cat")), `{"body":{"kind":"cat","lives":"9"}}`, `{"body":{"kind":"cat","lives":9}}`},
	} {
		t.Run(name, func(t *testing.T) {
			args := parse(t, c.args)
			got, err := arguments.Check(c.input, resolve, args)
			if c.want == "" {
				c.want = c.args
			}
			if err != nil || string(got.JSON()) != c.want {
				t.Errorf("got %s, %v; want %s", got.JSON(), err, c.want)
			}
			if string(args.JSON()) != c.args {
				t.Errorf("the input became %s", args.JSON())
			}
		})
	}
}

func TestRefuses(t *testing.T) {
	issue := input(prop("issue_id!", of("integer")), prop("per_page", of("integer")), prop("body", object(prop("title!", of("string")))))
	for _, c := range []struct {
		input      *schema
		args, want string
	}{
		{input(prop("id!", ref("Id"))), `{}`, `id is missing`},
		{body(&schema{Properties: named["Base"].Properties, OneOf: []*schema{{Required: []string{"name"}}}}), `{"body":{}}`, `body.name is missing`},
		{issue, `{}`, `issue_id is missing`},
		{issue, `{"issue_id":null}`, `issue_id is required and can't be null`},
		{issue, `{"id":1}`, `issue_id is missing; id is unknown (did you mean issue_id?)`},
		{issue, `{"issue_id":1,"perPage":5}`, `perPage is unknown (did you mean per_page?)`},
		{issue, `{"issue_id":1,"title":"x"}`, `title belongs inside body, as in {body: {title: …}}`},
		{issue, `{"issue_id":1,"titel":"x"}`, `titel is unknown (did you mean body.title?)`},
		{issue, `{"issue_id":1,"\u001b[2J":1}`, `"\x1b[2J" is unknown (the request's own fields go inside body)`},
		{issue, `{"body":{"issue_id":1,"title":"x"}}`, `issue_id is missing (it goes beside body, not inside it)`},
		{issue, `{"issue_id":1,"body":{"Title":"x"}}`, `body.title is missing (is Title a misspelling of it?)`},
		{issue, `{"issue_id":1.5,"per_page":"ten"}`, `issue_id must be an integer, not 1.5; per_page must be an integer, not the string "ten"`},
		{issue, `{"issue_id":" 1"}`, `issue_id must be an integer, not the string " 1"`},
		{body(arrayOf(object(prop("a-b", of("string"))))), `{"body":[{},{"a-b":{}}]}`, `body[1]["a-b"] must be a string, not an object`},
		{body(oneOf(of("string"), arrayOf(nil))), `{"body":{}}`, `body must be a string or an array, not an object`},
		{body(ref("Pet")), `{"body":{"kind":"dog"}}`, `body.tricks is missing`},
		{body(allOf(ref("Base"), &schema{Required: []string{"name"}})), `{"body":{}}`, `body.name is missing`},
	} {
		_, err := arguments.Check(c.input, resolve, parse(t, c.args))
		c.want += ". If the tool's types are wrong, pass the option {validate: false}"
		if strings.Contains(c.want, "unknown") || strings.Contains(c.want, "belongs") {
			c.want += ", or send an HTTP parameter that they lack with the option {query: {…}} or {headers: {…}}"
		}
		var failure *sources.Error
		if !errors.As(err, &failure) || failure.Name != sources.ArgumentError || failure.Message != c.want {
			t.Errorf("%s:\n got %v\nwant %s", c.args, err, c.want)
		}
	}
}

func TestBytes(t *testing.T) {
	args := parse(t, `{"body":null}`, sources.Blob{Path: []string{"body"}, Data: []byte("x")})
	for _, c := range []struct {
		schema *schema
		want   sources.ValueKind // Null for a refusal
	}{{of("bytes"), sources.Bytes}, {of("string"), sources.Bytes}, {arrayOf(of("bytes")), sources.Array}, {of("integer"), sources.Null}} {
		checked, _ := arguments.Check(body(c.schema), resolve, args)
		if got, _ := checked.Get("body"); got.Kind != c.want {
			t.Errorf("for %v: got %v, want %v", c.schema.Types, got.Kind, c.want)
		}
	}
}

func TestManyProblemsMakeAShortMessage(t *testing.T) {
	_, err := arguments.Check(body(arrayOf(of("integer"))), resolve, parse(t, `{"body":[`+strings.Repeat(`{},`, 9999)+`{}]}`))
	if err == nil || len(err.Error()) > 1000 || !strings.Contains(err.Error(), "and 9988 more") {
		t.Errorf("got %v", err)
	}
}

func TestExplodingAlternativesAreBounded(t *testing.T) {
	lookups := 0
	explode := func(name string) *schema {
		if lookups++; len(name) > 60 {
			return of("boolean")
		}
		return oneOf(ref(name+"a"), ref(name+"b"))
	}
	s := input(prop("body", ref("T")), prop("id!", of("string")))
	if _, err := arguments.Check(s, explode, parse(t, `{"body":{},"id":"1"}`)); err != nil || lookups > 100_000 {
		t.Errorf("got %v after %d lookups", err, lookups)
	}
	s.Closed, lookups = false, 0
	if _, warnings, err := arguments.Review(s, explode, parse(t, `{"ib":1,"body":{},"id":"1"}`), nil); err != nil || len(warnings) != 1 || lookups > 200_000 {
		t.Errorf("got %v and %v after %d lookups", warnings, err, lookups)
	}
	if _, err := arguments.Check(s, explode, parse(t, `{"body":{}}`)); !strings.HasPrefix(fmt.Sprint(err), "id is missing.") {
		t.Errorf("a costly body hid a missing argument: got %v", err)
	}
}

func BenchmarkCheck(b *testing.B) {
	s := input(prop("owner!", of("string")), prop("repo!", of("string")), prop("body!", ref("Base")))
	args := parse(b, `{"owner":"o","repo":"r","body":{"name":"n"}}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := arguments.Check(s, resolve, args); err != nil {
			b.Fatal(err)
		}
	}
}
