// Package arguments checks a call's arguments before anything is sent or asked.
//
// Documents are often out of date, so the check refuses only what is almost surely a
// mistake: a missing argument, one that has no place in the request, or a value
// of the wrong sort. Enums, patterns, formats and nulls never block,
// though [Review] warns of a value outside its enum and of an undeclared field.
//
// The walk follows the value and not the schema, so it reads only the types that
// a call uses. Alternatives can multiply without end, so the work is bounded by
// the size of the value, and what lies past the bound is left for the API to judge.
package arguments

import (
	"slices"

	"github.com/dotcall/dotcall/sources"
)

const (
	baseSteps     = 20_000
	stepsPerValue = 100
)

// Check returns the arguments as they should be sent, with "5" made 5 where only
// a number will do, and the like. It doesn't change args. It fails with an
// ArgumentError that lists each problem, and says how to turn the check off.
func Check(input *sources.Schema, resolve func(string) *sources.Schema, args sources.Value) (sources.Value, error) {
	return (&checker{resolve: resolve, optional: true}).check(input, args)
}

// Review is [Check], with a warning for each value outside its enum and each undeclared field.
// A value for which isUnknown holds passes for anything. isUnknown may be nil.
func Review(input *sources.Schema, resolve func(string) *sources.Schema, args sources.Value, isUnknown func(sources.Value) bool) (sources.Value, []string, error) {
	c := &checker{resolve: resolve, optional: true, isUnknown: isUnknown}
	checked, err := c.check(input, args)
	if err != nil || !c.sawUnlisted {
		return checked, nil, err
	}
	return checked, c.nearMisses(input, checked), nil
}

// Enforce is [Check] for a tool whose check can't be turned off, so its error doesn't suggest that.
func Enforce(input *sources.Schema, resolve func(string) *sources.Schema, args sources.Value) (sources.Value, error) {
	return (&checker{resolve: resolve}).check(input, args)
}

func (c *checker) check(input *sources.Schema, args sources.Value) (sources.Value, error) {
	c.steps = baseSteps + stepsPerValue*size(args)
	var found findings
	checked := c.value(c.shapeOf(nil, input), args, nil, &found)
	if len(found.problems) > 0 {
		return sources.Value{}, c.report(found)
	}
	return checked, nil
}

func size(v sources.Value) int {
	n := 1
	for i := range v.Items {
		n += size(v.Items[i])
	}
	for i := range v.Members {
		n += size(v.Members[i].Value)
	}
	return n
}

type checker struct {
	resolve   func(string) *sources.Schema
	optional  bool                     // the script can turn the check off
	steps     int                      // that are left
	isUnknown func(sources.Value) bool // may be nil
	// sawUnlisted says that a value or a field wasn't listed where the walk looked, so a near miss is possible.
	sawUnlisted bool
}

// findings are the problems of a walk, and the counts by which alternatives are ranked.
type findings struct {
	problems []problem // the first maxProblems
	total    int       // all problems
	coerced  int
	offEnum  int // values outside their enum, which suggest another alternative
}

func (f *findings) add(p problem) {
	f.total++
	if len(f.problems) < maxProblems {
		f.problems = append(f.problems, p)
	}
}

func (f *findings) merge(other findings) {
	f.problems = append(f.problems, other.problems[:min(len(other.problems), maxProblems-len(f.problems))]...)
	f.total += other.total
	f.coerced += other.coerced
	f.offEnum += other.offEnum
}

func (c *checker) value(s *shape, v sources.Value, at *path, found *findings) sources.Value {
	if v.Kind == sources.Null || len(s.parts) == 0 || c.isUnknown != nil && c.isUnknown(v) {
		return v
	}
	listed, hasEnum := s.inEnum(v)
	if hasEnum && !listed {
		found.offEnum++
		c.sawUnlisted = true
	}
	if types := s.types(); !listed && !types.admits(v) {
		coerced, ok := types.coerce(v, at.isParameter() || at != nil && at.inForm)
		if !ok {
			found.add(problem{fault: mistyped, at: at, want: types, got: v})
			return v
		}
		v = coerced
		found.coerced++
	}
	switch v.Kind {
	case sources.Object:
		v = c.object(s, v, at, found)
	case sources.Array:
		v = c.array(s, v, at, found)
	}
	for _, part := range s.parts {
		if len(part.OneOf) > 0 {
			v = c.bestAlternative(s, part.OneOf, v, at, found)
		}
	}
	return v
}

func (c *checker) object(s *shape, v sources.Value, at *path, found *findings) sources.Value {
	c.required(s, v, at, found) // first, since the members may use up the steps
	v.Members = slices.Clone(v.Members)
	for i, member := range v.Members {
		schemas := s.member(member.Name)
		if len(schemas) == 0 {
			if !s.declares(member.Name) {
				c.sawUnlisted = true
				if s.closed() {
					found.add(problem{fault: unknown, at: at.key(member.Name), in: s})
				}
			}
			continue
		}
		here := at.key(member.Name)
		here.inForm = s.isForm()
		v.Members[i].Value = c.value(c.shapeOf(nil, schemas...), member.Value, here, found)
	}
	return v
}

func (c *checker) required(s *shape, v sources.Value, at *path, found *findings) {
	var reported []string
	for _, part := range s.parts {
		for _, name := range part.Required {
			given, ok := v.Get(name)
			// A null argument is left out of the request, but a null inside a body is sent.
			if ok && (given.Kind != sources.Null || at != nil) || slices.Contains(reported, name) {
				continue
			}
			if c.needs(s, name, ok) {
				reported = append(reported, name)
				found.add(problem{fault: missing, at: at.key(name), in: s, got: v})
			}
		}
	}
}

// needs says whether a property that is listed as required can't be done without.
func (c *checker) needs(s *shape, name string, isNull bool) bool {
	schemas := s.declarations(name)
	if len(schemas) == 0 {
		// A required name that is none of the declared properties is a mistake in the document.
		// Beside alternatives, such a list is most often written for responses.
		return !isNull && !s.hasAlternatives() && len(s.names()) == 0
	}
	property := c.shapeOf(nil, schemas...)
	if c.steps <= 0 || isNull && property.types() == 0 {
		return false
	}
	return !slices.ContainsFunc(property.parts, func(part *sources.Schema) bool {
		// A tool's own argument is sent even if it shares a read-only type, as ids in paths do.
		return part.ReadOnly && !s.closed() || isNull && part.Nullable || !isNull && part.Default != nil
	})
}

func (c *checker) array(s *shape, v sources.Value, at *path, found *findings) sources.Value {
	element := c.shapeOf(nil, s.items()...)
	v.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		v.Items[i] = c.value(element, item, at.item(i), found)
	}
	return v
}

// bestAlternative accepts the value as it is if any alternative does. Otherwise it reports on the one that fits best.
func (c *checker) bestAlternative(s *shape, alternatives []*sources.Schema, v sources.Value, at *path, found *findings) sources.Value {
	var (
		best      *findings
		bestValue sources.Value
		wanted    typeSet
	)
	for _, alternative := range alternatives {
		var tried findings
		checked := c.value(c.shapeOf(s, alternative), v, at, &tried)
		switch {
		case tried.total == 0 && tried.coerced == 0 || c.steps <= 0:
			return v
		case tried.total > 0 && tried.problems[0].fault == mistyped && tried.problems[0].at == at:
			wanted |= tried.problems[0].want
		case best == nil || tried.isBetterThan(best):
			best, bestValue = &tried, checked
		}
	}
	if best == nil {
		found.add(problem{fault: mistyped, at: at, want: wanted, got: v})
		return v
	}
	found.merge(*best)
	return bestValue
}

func (f *findings) isBetterThan(other *findings) bool {
	switch {
	case (f.total == 0) != (other.total == 0):
		return f.total == 0
	case f.offEnum != other.offEnum:
		return f.offEnum < other.offEnum
	case f.total != other.total:
		return f.total < other.total
	}
	return f.coerced < other.coerced
}
