package graphql

import "github.com/dotcall/dotcall/sources/internal/states"

// statesOf reads a mutation's arguments, and the fields of those that are input objects.
func (s *schema) statesOf(mutation *field) []string {
	var finder states.Finder
	read := func(f *field) {
		if t := s.Types[f.Type.name()]; f.Type.name() == "Boolean" {
			finder.Add(f.Name)
		} else if t != nil && len(t.Values) <= states.MaxChoices {
			finder.Add(t.Values...)
		}
	}
	for _, arg := range mutation.Args {
		read(arg)
		if input := s.Types[arg.Type.name()]; input != nil {
			for _, f := range input.Fields {
				read(f)
			}
		}
	}
	return finder.States
}
