package toolsproxy

import (
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
)

// conceal puts a call's arguments in its record, for the question and the journal. They are
// exactly what the script passed, since a script has no secrets, but for the headers
// of a new source. Masking any more by value would let a script choose what the person
// doesn't see. It goes by the id alone, since a call that is refused is journalled too.
func (s *Session) conceal(from *sandbox.Call, record *CallRecord) error {
	record.Arguments = from.Args.JSON
	if len(record.Arguments) == 0 {
		record.Arguments = []byte("{}")
	}
	if !strings.HasPrefix(from.ID, builtinNamespace+".") {
		return nil
	}
	args, _ := parseObject(from.Args, "") // the call reports what is wrong with them
	options, _ := parseObject(from.Options, "")
	inArgs, inOptions := headerMembers(args), headerMembers(options)
	if len(inArgs)+len(inOptions) == 0 {
		return nil
	}
	if s.Concealed != nil {
		defer s.Concealed()
	}
	if len(inOptions) == 0 && len(inArgs) == 1 && inArgs[0].Name == "headers" && plainHeaders(inArgs[0].Value) {
		s.maskHeaders(inArgs[0].Value)
		record.Arguments = args.JSON()
		return nil
	}
	for _, member := range append(inArgs, inOptions...) { // the check of the arguments would quote them
		s.offerAll(member.Value)
		member.Value = sources.Value{Kind: sources.String, Text: "(not shown)"}
	}
	record.Arguments, record.Options = args.JSON(), options.JSON()
	return sources.Errorf(sources.ArgumentError,
		`%s: headers must be an object of strings in the first argument, like {headers: {"X-Api-Key": "..."}}`, from.ID)
}

// headerMembers returns the members that are meant to hold headers, misspelt or not.
func headerMembers(object sources.Value) (found []*sources.Member) {
	for i, member := range object.Members {
		if strings.Contains(strings.ToLower(member.Name), "header") {
			found = append(found, &object.Members[i])
		}
	}
	return found
}

// maskHeaders notes the keys among a new source's headers, and masks them in place.
func (s *Session) maskHeaders(headers sources.Value) {
	values := map[string]string{}
	for _, header := range headers.Members {
		values[header.Name] = header.Value.Text
	}
	s.offer(values)
	for i, header := range headers.Members {
		if masked := string(s.offered.Mask([]byte(header.Value.Text))); masked != header.Value.Text {
			headers.Members[i].Value = sources.Value{Kind: sources.String, Text: masked}
		}
	}
}

func (s *Session) offer(headers map[string]string) {
	s.offered.Add(headers)
	s.remember(func() { s.Memory.Offered = append(s.Memory.Offered, headers) })
}

// plainHeaders reports whether each header, if there are any, is a name with one value.
func plainHeaders(headers sources.Value) bool {
	nested := func(m sources.Member) bool { return m.Value.Kind > sources.String }
	return headers.Kind == sources.Null || headers.Kind == sources.Object && !slices.ContainsFunc(headers.Members, nested)
}

// offerAll takes any long word that ends a text in headers of the wrong shape for a key, as in "Name: Bearer key".
func (s *Session) offerAll(value sources.Value) {
	if word := value.Text[strings.LastIndexAny(value.Text, " :")+1:]; len(word) >= 8 {
		s.offer(map[string]string{"key": word})
	}
	for _, item := range value.Items {
		s.offerAll(item)
	}
	for _, member := range value.Members {
		s.offerAll(member.Value)
	}
}

// Mask hides secrets, and the header values that the session's script wrote out, in its code or its output.
func (s *Session) Mask(text []byte) []byte { return s.offered.Mask(s.vault.Mask(text)) }

// MaskJSON is [Session.Mask] for valid JSON, which stays valid.
func (s *Session) MaskJSON(data []byte) []byte {
	return s.offered.MaskJSON(s.vault.MaskJSON(data))
}
