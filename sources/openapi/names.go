package openapi

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/ident"
)

// wantedName returns the group.op that an operation gets if there is no clash.
func wantedName(tool sources.Tool, operationID string) string {
	group := groupOf(tool)
	op := ident.Camel(withoutGroup(operationID, group))
	if op == "" {
		op = ident.Camel(strings.ToLower(tool.Method) + " " + tool.Path)
	}
	return ident.Camel(group) + "." + op
}

func groupOf(tool sources.Tool) string {
	if tags := tool.Text.Tags; len(tags) > 0 && ident.Camel(tags[0]) != "" {
		return tags[0]
	}
	path, _, _ := strings.Cut(strings.ReplaceAll(tool.Path, "?", "#"), "#")
	for segment := range strings.SplitSeq(path, "/") {
		if !strings.Contains(segment, "{") && !strings.EqualFold(segment, "api") && !isVersion(segment) && ident.Camel(segment) != "" {
			return segment
		}
	}
	return "root"
}

// isVersion recognises v1, v2.1, v1beta2, 1.0 and 2024-06-01.
func isVersion(segment string) bool {
	segment = strings.TrimPrefix(strings.ToLower(segment), "v")
	rest := strings.Trim(segment, "0123456789.-_")
	return rest != segment && segment[0] >= '0' && segment[0] <= '9' &&
		slices.Contains([]string{"", "alpha", "beta", "preview", "rc", "p1beta", "x"}, rest)
}

// withoutGroup drops the group's words from the front of an operationId, where a separator follows them.
func withoutGroup(operationID, group string) string {
	want := strings.Join(ident.Words(group), "")
	for i, r := range operationID {
		if !strings.ContainsRune("/._-", r) {
			continue
		}
		lead := strings.Join(ident.Words(operationID[:i]), "")
		if lead == want && ident.Camel(operationID[i:]) != "" {
			return operationID[i+1:]
		}
		if len(lead) >= len(want) {
			break
		}
	}
	return operationID
}

// nameTools settles clashes in a way that doesn't depend on the document's
// order. An operation that was there before keeps its name, and a name that is
// in use never passes to another operation, since policy rules go by name.
func nameTools(tools []sources.Tool, wanted []string, previous []sources.Tool) {
	kept, taken := map[string]string{}, ident.Set{}
	for _, tool := range previous {
		kept[tool.Operation()] = tool.Name
	}
	var open []int
	for i, tool := range tools {
		if name, ok := kept[tool.Operation()]; ok && !taken.Has(name) {
			tools[i].Name = taken.Claim(name)
		} else {
			open = append(open, i)
		}
	}
	for round := range 2 {
		demand := map[string]int{}
		for _, i := range open {
			demand[candidate(tools[i], wanted[i], round)]++
		}
		open = slices.DeleteFunc(open, func(i int) bool {
			if name := candidate(tools[i], wanted[i], round); demand[name] == 1 && !taken.Has(name) {
				tools[i].Name = taken.Claim(name)
			}
			return tools[i].Name != ""
		})
	}
	for _, i := range open {
		tools[i].Name = taken.Claim(candidate(tools[i], wanted[i], 2))
	}
	addAliases(tools, wanted, taken)
	addReadableNames(tools)
}

// addAliases gives each operation in a clash the names that it could have in a store that loaded other versions of the document.
func addAliases(tools []sources.Tool, wanted []string, taken ident.Set) {
	demand := map[string]int{}
	for _, name := range wanted {
		demand[name]++
	}
	for i, tool := range tools {
		if demand[wanted[i]] == 1 && tool.Name == wanted[i] {
			continue
		}
		for round := range 3 {
			if name := candidate(tool, wanted[i], round); name == tool.Name || !taken.Has(name) {
				tools[i].Aliases = append(tools[i].Aliases, name)
			}
		}
	}
}

// candidate is the name that an operation tries in each round of a clash: the
// wanted one, then with its method, then with a hash of its path too.
func candidate(tool sources.Tool, name string, round int) string {
	if round > 0 {
		name += cmp.Or(ident.Pascal(strings.ToLower(tool.Method)), "Op")
	}
	if round > 1 {
		name += pathHash(tool.Path)
	}
	return name
}

const hashLength = 6

func pathHash(path string) string {
	sum := sha256.Sum256([]byte(path))
	return strings.ToUpper(hex.EncodeToString(sum[:hashLength/2]))
}

// addReadableNames gives a second name to each tool that has a hash in its own.
// If two would get the same one, it is only an alias of both, so that a deny on it still holds.
func addReadableNames(tools []sources.Tool) {
	wanting := map[string][]*sources.Tool{}
	for i := range tools {
		if name := readableName(&tools[i]); name != "" {
			wanting[name] = append(wanting[name], &tools[i])
		}
	}
	for name, rivals := range wanting {
		for _, tool := range rivals {
			switch {
			case slices.Contains(tool.Aliases, name): // it had a rival, which was excluded
			case len(rivals) == 1:
				tool.Readable = name
			default:
				tool.Aliases = append(tool.Aliases, name)
			}
		}
	}
}

// readableName puts the path in the place of its hash, or returns "" if the name has none.
// It depends on no other operation, so it is the same in every store and after every refresh.
// No other name has an underscore between its words, so it can't be taken for one of them.
func readableName(tool *sources.Tool) string {
	stem := tool.Name[:max(len(tool.Name)-hashLength, 0)]
	if hash := tool.Name[len(stem):]; hash != strings.ToUpper(hash) || hash != pathHash(tool.Path) {
		return ""
	}
	path := strings.ReplaceAll(tool.Path, "{", " by ")
	if strings.HasSuffix(path, "/") {
		path += "slash"
	}
	return stem + "_" + cmp.Or(ident.Camel(path), "root")
}
