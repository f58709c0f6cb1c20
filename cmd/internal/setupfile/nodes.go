package setupfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

const (
	maxProblems = 20
	// maxNodes stops aliases from making a small file into a large setup.
	maxNodes = MaxSize
)

// A reader goes on after a problem, so that one pass reports them all.
type reader struct {
	dir      string
	readText func(path string) ([]byte, error)
	problems []error
	visited  int
}

// A fieldSet has a function for each key that a mapping may have.
type fieldSet map[string]func(value *yaml.Node)

func (r *reader) problem(at *yaml.Node, format string, args ...any) {
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...)))
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// children follows aliases.
func (r *reader) children(n *yaml.Node) []*yaml.Node {
	if r.visited += len(n.Content); r.visited > maxNodes {
		r.problems = []error{fmt.Errorf("its aliases repeat more than %d values. Use fewer", maxNodes)}
		return nil
	}
	nodes := slices.Clone(n.Content)
	for i, child := range nodes {
		if child.Kind == yaml.AliasNode {
			nodes[i] = child.Alias
		}
	}
	return nodes
}

// entries visits a mapping's keys in order, and then those that it merges in with <<.
func (r *reader) entries(n *yaml.Node, what string, visit func(key, value *yaml.Node)) {
	seen := map[string]bool{}
	for queue, queued := []*yaml.Node{n}, map[*yaml.Node]bool{n: true}; len(queue) > 0; queue = queue[1:] {
		if queue[0].Kind != yaml.MappingNode {
			r.problem(queue[0], "%s must be lines of key: value. Check the indentation, and the space after each colon", what)
			continue
		}
		lines := map[string]int{}
		for pair := range slices.Chunk(r.children(queue[0]), 2) {
			key, value := pair[0], pair[1]
			switch first, repeated := lines[key.Value]; {
			case key.Kind != yaml.ScalarNode:
				r.problem(key, "a key must be plain text")
			case repeated:
				r.problem(key, "%q is already on line %d. Keep one", key.Value, first)
			case key.Tag == "!!merge":
				for _, merged := range r.items(value) {
					if !queued[merged] {
						queue, queued[merged] = append(queue, merged), true
					}
				}
			case !seen[key.Value]:
				visit(key, value)
			}
			lines[key.Value], seen[key.Value] = key.Line, true
		}
	}
}

// fields reads a mapping with fixed keys. A key with no value counts as absent.
func (r *reader) fields(n *yaml.Node, what string, known fieldSet) {
	r.entries(n, what, func(key, value *yaml.Node) {
		if read, ok := known[key.Value]; !ok {
			r.problem(key, "%.40q is not a key of %s. %s", key.Value, what, advise(key.Value, slices.Sorted(maps.Keys(known))))
		} else if !isNull(value) {
			read(value)
		}
	})
}

func advise(key string, known []string) string {
	for _, name := range known {
		if len(key) < 40 && levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(name)) <= min(2, len(name)/3) {
			return "Did you mean " + name + "?"
		}
	}
	return "Use " + strings.Join(known, ", ")
}

func (r *reader) text(n *yaml.Node, what string) string {
	switch {
	case n.Kind != yaml.ScalarNode:
		r.problem(n, "%s must be one value, not a list or a mapping", what)
	case !strings.HasPrefix(n.Tag, "!!"):
		r.problem(n, "YAML takes a leading ! for a tag. Put the value in quotes")
	case n.Style == 0 && strings.IndexAny(n.Value, "“”‘’") == 0:
		r.problem(n, `YAML takes curly quotes for part of the value. Use straight ones: "`)
	}
	return n.Value
}

func (r *reader) into(field *string, what string) func(*yaml.Node) {
	return func(n *yaml.Node) { *field = strings.TrimSpace(r.text(n, what)) }
}

func (r *reader) flag(field *bool, what string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if n.Decode(field) != nil {
			r.problem(n, "%s is true or false", what)
		}
	}
}

// items takes one item for a list of one.
func (r *reader) items(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return r.children(n)
	}
	return []*yaml.Node{n}
}

func (r *reader) list(n *yaml.Node, what string) (texts []string) {
	for _, item := range r.items(n) {
		texts = append(texts, r.text(item, "an item of "+what))
	}
	return texts
}

func (r *reader) dictionary(n *yaml.Node, what string) map[string]string {
	texts := map[string]string{}
	r.entries(n, what, func(key, value *yaml.Node) { texts[key.Value] = r.text(value, "a value of "+what) })
	return texts
}
