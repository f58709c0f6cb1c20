package condition

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// textual returns a test of a part of a text. One that is anchored looks at an end, which each item of a list has its own of.
func textual(test func(text, part string) bool, anchored bool) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		typedText, isText := a.(types.String)
		typedPart, partIsText := b.(types.String)
		if !isText || !partIsText {
			return types.NoSuchOverloadErr()
		}
		text, part := string(typedText), string(typedPart)
		holds := test(text, part)
		differs := func(reading string) bool { return test(reading, part) != holds }
		switch {
		case leavesFolder(text) && !strings.Contains(part, "..") && (differs(resolved(text)) || anchored && leavesFolder(resolved(text))):
			return types.NewErr("a value has a .. in it, which may lead anywhere")
		case anchored && !strings.Contains(part, ",") && slices.ContainsFunc(itemsIn(text), differs):
			return types.NewErr("a value may be a list, whose items differ")
		case holds:
			return types.True
		case part == strings.TrimSpace(part) && test(foldText(text), foldText(part)), test(strings.ToLower(text), strings.ToLower(part)):
			return errSpelling()
		}
		return types.False
	}
}

func leavesFolder(path string) bool {
	return strings.Contains(path, "..") && slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' }), "..")
}

func resolved(text string) string { return path.Clean(strings.ReplaceAll(text, `\`, "/")) }

// itemsIn splits a text that an API may take for a list: several addresses, or words between commas.
func itemsIn(text string) (items []string) {
	if strings.Count(text, "@") > 1 {
		words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",;<> \t\r\n", r) })
		return slices.DeleteFunc(words, func(word string) bool { return strings.Index(word, "@") <= 0 })
	}
	for item := range strings.SplitSeq(text, ",") {
		if items = append(items, strings.TrimSpace(item)); strings.Contains(items[len(items)-1], " ") {
			return nil
		}
	}
	if len(items) == 1 {
		return nil
	}
	return items
}

func matches(a, b ref.Val) ref.Val {
	text, isText := a.(types.String)
	if !isText {
		return types.NoSuchOverloadErr()
	}
	if exact := text.Match(b); exact != types.False {
		return exact
	}
	if loose, _ := regexp.MatchString("(?i)"+string(b.(types.String)), foldText(string(text))); loose { // it compiled just now
		return errSpelling()
	}
	return types.False
}
