package toolsproxy

import (
	"bytes"
	"strings"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
)

// shownArguments returns a call's arguments for the question and the journal.
// They are exactly what the script passed, since a script has no secrets, but
// for the headers of a new source. Masking any more by value would let a script
// choose what the person doesn't see.
func (s *Session) shownArguments(from *sandbox.Call) []byte {
	raw := from.Args.JSON
	if len(raw) == 0 {
		return []byte("{}")
	}
	if !strings.HasPrefix(from.ID, builtinNamespace+".") || !bytes.Contains(raw, []byte(`"headers"`)) {
		return raw
	}
	args, _ := sources.ParseValue(raw) // the call reports what is wrong with them
	headers, ok := args.Get("headers")
	if !ok {
		return raw
	}
	values := map[string]string{}
	for _, header := range headers.Members {
		values[header.Name] = header.Value.Text
	}
	s.offered.Add(values)
	for i, header := range headers.Members {
		if masked := string(s.offered.Mask([]byte(header.Value.Text))); masked != header.Value.Text {
			headers.Members[i].Value = sources.Value{Kind: sources.String, Text: masked}
		}
	}
	return args.JSON()
}

// MaskCode hides the header values that stand in the session's script.
func (s *Session) MaskCode(code string) string {
	return string(s.offered.Mask(s.proxy.opts.Vault.Mask([]byte(code))))
}
