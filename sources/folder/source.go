package folder

import (
	"net/url"
	"path"
	"slices"

	"github.com/dotcall/dotcall/sources"
)

// A source holds no open file, so it sees a folder that was moved or mounted again.
type source struct {
	namespace, location, dataDir string
	limit                        int64 // on the bytes of one answer
}

func (*source) Type(string) *sources.Schema { return nil }

func (*source) Describe(stored sources.Tool) (*sources.Description, error) {
	t, err := findTool(stored.Key)
	if err != nil {
		return nil, err
	}
	return &t.description, nil
}

func (s *source) Prepare(stored sources.Tool, args sources.Value, opts sources.Options) (*sources.Call, error) {
	t, err := findTool(stored.Key)
	if err != nil {
		return nil, err
	}
	name, err := t.pathIn(args)
	if err != nil {
		return nil, err
	}
	// Conditions see the clean path, however the script spelt it.
	used := sources.Value{Kind: sources.Object, Members: []sources.Member{{Name: "path", Value: sources.Value{Kind: sources.String, Text: name}}}}
	if content, given := args.Get("content"); given {
		used.Members = append(used.Members, sources.Member{Name: "content", Value: content})
	}
	address := url.URL{Scheme: "folder", Host: s.namespace, Path: path.Join("/", name)}
	call := &sources.Call{
		URL: address.String(), ReadOnly: stored.ReadOnly, Arguments: func() sources.Value { return used }, PathArguments: []string{"path"},
		// With the location in it, an approval doesn't carry over to another folder.
		Preview: func() string { return t.name + " " + s.onDisk(name) },
	}
	if opts.Response || opts.Select != "" || len(opts.Query)+len(opts.Headers) > 0 {
		call.Warnings = []string{"the options response, select, query and headers have no effect on a folder. Leave them out"}
	}
	if err := t.prepare(s, call, name, args); err != nil {
		return nil, err
	}
	return call, nil
}

// pathIn returns the clean path of a call. It checks the arguments itself, since a script can turn the usual check off.
func (t *tool) pathIn(args sources.Value) (string, error) {
	input := t.description.Input
	for _, member := range args.Members {
		known := slices.ContainsFunc(input.Properties, func(p sources.Property) bool { return p.Name == member.Name })
		if !known && member.Value.Kind != sources.Null {
			return "", sources.Errorf(sources.ArgumentError, "there is no argument %q. Leave it out", member.Name)
		}
	}
	given, _ := args.Get("path")
	if given.Kind != sources.String && given.Kind != sources.Null {
		return "", sources.Errorf(sources.ArgumentError, "path must be a string, like reports/may.csv")
	}
	name, err := cleanPath(given.Text)
	if err == nil && name == "." && slices.Contains(input.Required, "path") {
		return "", sources.Errorf(sources.ArgumentError, "path must name something inside the folder, like reports/may.csv")
	}
	return name, err
}
