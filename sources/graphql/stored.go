package graphql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// LoadsStored says that the stored form of a schema is also a document that Load reads, so it can be exported.
func (kind) LoadsStored() bool { return true }

// parseJSON reads the result of an introspection, or a schema that was exported.
func parseJSON(text []byte) (*schema, error) {
	if doc, err := rawjson.Compact(text); err != nil || !doc.Get("types").IsObject() {
		return parseIntrospection(text)
	}
	s := &schema{}
	if err := rawjson.Unmarshal(text, s); err != nil {
		return nil, errors.New("it isn't a schema as dotcall exports it")
	}
	kinds := []ast.DefinitionKind{ast.Scalar, ast.Object, ast.Interface, ast.Union, ast.Enum, ast.InputObject}
	for name, t := range s.Types {
		if !isName(name) || strings.HasPrefix(name, "__") || t == nil || !slices.Contains(kinds, t.Kind) || slices.ContainsFunc(t.Fields, isDamaged) {
			return nil, fmt.Errorf("its type %.80q isn't as dotcall exports it", name)
		}
	}
	return s, nil
}

var typeRefForm = regexp.MustCompile(`^\[*\w+!?(\]!?)*$`)

func isDamaged(f *field) bool {
	if f == nil {
		return true
	}
	lists := strings.Count(string(f.Type), "[")
	return !typeRefForm.MatchString(string(f.Type)) || lists > maxNesting || lists != strings.Count(string(f.Type), "]") || slices.ContainsFunc(f.Args, isDamaged)
}
