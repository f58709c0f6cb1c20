package toolsproxy

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
)

// maxValues bounds the memory that one call takes outside its worker: two bytes of JSON parse to some eighty.
const maxValues = 2_000_000

// tooManyValues counts without building anything.
func tooManyValues(data []byte) bool {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for n := 0; n <= maxValues; {
		in, read := dec.StackIndex(dec.StackDepth())
		token, err := dec.ReadToken()
		if err != nil {
			return false
		}
		if isName := in == '{' && read%2 == 0; !isName && token.Kind() != ']' {
			n++
		}
	}
	return true
}

// parseObject reads a call's arguments or options. Nothing at all is an empty object.
func parseObject(value sandbox.Value, what string) (sources.Value, error) {
	if len(value.JSON) == 0 || string(value.JSON) == "null" {
		return sources.Value{Kind: sources.Object}, nil
	}
	if len(value.JSON) > maxValues && tooManyValues(value.JSON) {
		failure := sources.Errorf(sources.LimitError, "%s hold more than %d values, so nothing was sent. Split them over several calls", what, maxValues)
		failure.Limit = "arguments"
		return sources.Value{}, failure
	}
	blobs := make([]sources.Blob, len(value.Blobs))
	for i, blob := range value.Blobs {
		blobs[i] = sources.Blob(blob)
	}
	parsed, err := sources.ParseValue(value.JSON, blobs...)
	if err != nil {
		return parsed, sources.Errorf(sources.ArgumentError, "%s can't be read: %v", what, err)
	}
	if parsed.Kind != sources.Object {
		return parsed, sources.Errorf(sources.ArgumentError, "%s must be one object with named fields, not a value of type %s", what, parsed.Kind)
	}
	return parsed, nil
}

func parseCall(arguments, options sandbox.Value) (args sources.Value, opts sources.Options, validate bool, err error) {
	if args, err = parseObject(arguments, "the arguments"); err != nil {
		return args, opts, false, err
	}
	parsed, err := parseObject(options, "the options")
	if err == nil {
		opts, validate, err = parseOptions(parsed)
	}
	return args, opts, validate, err
}

func parseOptions(parsed sources.Value) (opts sources.Options, validate bool, err error) {
	validate = true
	for _, option := range parsed.Members {
		given, want := option.Value, sources.Bool
		if given.Kind == sources.Null {
			continue
		}
		switch option.Name {
		case "response":
			opts.Response = given.Text == "true"
		case "all":
			opts.All = given.Text == "true"
		case "validate":
			validate = given.Text == "true"
		case "query":
			opts.Query, want = given.Members, sources.Object
		case "headers":
			opts.Headers, want = given.Members, sources.Object
		case "select":
			opts.Select, want = given.Text, sources.String
		case "maxItems":
			want = sources.Number
			if opts.MaxItems, err = strconv.Atoi(given.Text); err != nil || opts.MaxItems < 1 {
				return opts, false, sources.Errorf(sources.ArgumentError, "the option maxItems must be a whole number from 1 up")
			}
		default:
			return opts, false, sources.Errorf(sources.ArgumentError,
				"%q is not an option. The second argument takes response, all, maxItems, query, headers, validate and select; parameters and body go in the first", option.Name)
		}
		if given.Kind != want {
			return opts, false, sources.Errorf(sources.ArgumentError, "the option %s must be of type %s, not %s", option.Name, want, given.Kind)
		}
	}
	if opts.MaxItems > 0 && !opts.All {
		return opts, false, sources.Errorf(sources.ArgumentError, "the option maxItems bounds {all: true}: pass both")
	}
	return opts, validate, nil
}
