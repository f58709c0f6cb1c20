package saved

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

// withoutRefs puts what each $ref names in its place. The validator would follow a cycle until
// the stack ends, which ends the process, so it never sees a reference.
func withoutRefs(root sources.Value) (sources.Value, error) {
	l := &inliner{root: root, room: 20_000}
	top := root
	top.Members = slices.DeleteFunc(slices.Clone(root.Members), func(m sources.Member) bool { return m.Name == "$defs" || m.Name == "definitions" })
	flat := l.inline(top, 0)
	return flat, l.err
}

type inliner struct {
	root sources.Value
	room int // values that it may still visit, since references can multiply
	err  error
}

func (l *inliner) inline(v sources.Value, depth int) sources.Value {
	const maxDepth = 60
	if l.room--; l.err == nil && (l.room < 0 || depth > maxDepth) {
		l.err = errors.New("the input schema refers to itself, or is too large. Write its inner parts as {}")
	}
	if l.err != nil {
		return v
	}
	if i := slices.IndexFunc(v.Members, isRef); i >= 0 {
		return l.inline(l.follow(v, i), depth+1)
	}
	v.Items, v.Members = slices.Clone(v.Items), slices.Clone(v.Members)
	for i := range v.Items {
		v.Items[i] = l.inline(v.Items[i], depth+1)
	}
	for i := range v.Members {
		v.Members[i].Value = l.inline(v.Members[i].Value, depth+1)
	}
	return v
}

// isRef ignores case, as encoding/json does.
func isRef(m sources.Member) bool {
	return m.Value.Kind == sources.String && (strings.EqualFold(m.Name, "$ref") || strings.EqualFold(m.Name, "$dynamicRef"))
}

// follow replaces member i with the members of what it names.
func (l *inliner) follow(v sources.Value, i int) sources.Value {
	ref := v.Members[i].Value.Text
	target := l.root
	for key := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
		target, _ = target.Get(key)
	}
	if !strings.HasPrefix(ref, "#/") || target.Kind != sources.Object {
		l.err = fmt.Errorf("in the input schema, the $ref %.80q must name another part of that schema, like #/$defs/Order", ref)
	}
	v.Members = slices.Delete(slices.Clone(v.Members), i, i+1)
	for _, m := range target.Members {
		if _, twice := v.Get(m.Name); !twice {
			v.Members = append(v.Members, m)
		} else if !slices.Contains([]string{"description", "title", "default", "examples"}, m.Name) {
			l.err = fmt.Errorf("in the input schema, %.80q stands both beside the $ref %.80q and in what it names. Keep one", m.Name, ref)
		}
	}
	return v
}
