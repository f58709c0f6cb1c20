package graphql

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// withDeprecatedInputs adds the arguments and input fields that a server hides once they are deprecated.
// A server from before that part of the spec refuses the whole query.
func withDeprecatedInputs(query string) string {
	return strings.NewReplacer(
		" args {", " args(includeDeprecated: true) {",
		" inputFields {", " inputFields(includeDeprecated: true) {",
		" defaultValue ", " defaultValue isDeprecated deprecationReason ",
	).Replace(query)
}

// introspectionQuery asks only for what every version of GraphQL can answer.
const introspectionQuery = `query IntrospectionQuery {
  __schema {
    queryType { name } mutationType { name } subscriptionType { name }
    types {
      kind name description
      fields(includeDeprecated: true) { name description isDeprecated deprecationReason type { ...Ref } args { ...Input } }
      inputFields { ...Input }
      interfaces { name } possibleTypes { name }
      enumValues(includeDeprecated: true) { name }
    }
  }
}
fragment Input on __InputValue { name description defaultValue type { ...Ref } }
fragment Ref on __Type {
  kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name } } } } } } }
}`

// parseIntrospection takes a whole response, or only its data, as tools save either.
func parseIntrospection(data []byte) (*schema, error) {
	doc, err := rawjson.Compact(data)
	if err != nil {
		return nil, fmt.Errorf("it isn't the JSON of an introspection: %w", err)
	}
	root := doc.At("data", "__schema")
	if !root.IsObject() {
		root = doc.Get("__schema")
	}
	if !root.IsObject() {
		return nil, errors.New("it is JSON without a __schema")
	}
	top := root.Fields()
	s := &schema{
		Description: top["description"].Text(), Types: map[string]*typeDef{},
		Query: nameOf(top["queryType"]), Mutation: nameOf(top["mutationType"]), subscription: nameOf(top["subscriptionType"]),
	}
	for value := range top["types"].Items() {
		if t := value.Fields(); isName(t["name"].Text()) && !strings.HasPrefix(t["name"].Text(), "__") {
			s.Types[t["name"].Text()] = introspectedType(t)
		}
	}
	return s, nil
}

func nameOf(value rawjson.Value) string { return value.Get("name").Text() }

func namesOf(list rawjson.Value) (names []string) {
	for item := range list.Items() {
		names = append(names, nameOf(item))
	}
	return names
}

func introspectedType(t rawjson.Fields) *typeDef {
	def := &typeDef{
		Kind: ast.DefinitionKind(t["kind"].Text()), Description: t["description"].Text(),
		Interfaces: namesOf(t["interfaces"]), Values: namesOf(t["enumValues"]),
	}
	if def.Kind == ast.Union {
		def.Members = namesOf(t["possibleTypes"])
	}
	for _, list := range []rawjson.Value{t["fields"], t["inputFields"]} {
		for value := range list.Items() {
			f := introspectedField(value.Fields())
			for arg := range value.Get("args").Items() {
				f.Args = append(f.Args, introspectedField(arg.Fields()))
			}
			def.Fields = append(def.Fields, f)
		}
	}
	return def
}

func introspectedField(raw rawjson.Fields) *field {
	f := &field{Name: raw["name"].Text(), Description: raw["description"].Text(), Type: introspectedRef(raw["type"], 0), Default: raw["defaultValue"].Text()}
	if raw["isDeprecated"].Flag() {
		f.Deprecated = cmp.Or(raw["deprecationReason"].Text(), defaultDeprecationReason)
	}
	return f
}

func introspectedRef(t rawjson.Value, depth int) typeRef {
	switch kind := t.Get("kind").Text(); {
	case depth > maxNesting:
	case kind == "NON_NULL":
		return typeRef(strings.TrimSuffix(string(introspectedRef(t.Get("ofType"), depth+1)), "!")) + "!"
	case kind == "LIST":
		return "[" + introspectedRef(t.Get("ofType"), depth+1) + "]"
	case isName(nameOf(t)):
		return typeRef(nameOf(t))
	}
	return "(unnamed)"
}
