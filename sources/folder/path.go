package folder

import (
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/dotcall/dotcall/sources"
)

// cleanPath returns the one spelling of a path, which is "." for the folder itself.
func cleanPath(given string) (string, error) {
	const maxLength = 4096
	name := path.Clean(given)
	var problem string
	switch {
	case len(given) > maxLength:
		problem = "is too long. Use a shorter one"
	case strings.ContainsFunc(given, unicode.IsControl):
		problem = "has a control character. Leave that out"
	case path.IsAbs(given):
		problem = "is absolute. Give one that is relative to the folder, like reports/may.csv"
	case strings.Contains(given, `\`):
		problem = "has a backslash. Put / between its parts"
	case slices.Contains(strings.Split(given, "/"), ".."):
		problem = "has a .. in it. Give a path that stays inside the folder, like reports/may.csv"
	case isTemporary(path.Base(name)):
		problem = "has a name that dotcall keeps for unfinished writes. Use another"
	case !filepath.IsLocal(name), runtime.GOOS == "windows" && isWindowsAlias(name):
		problem = "may stand for a device or another file on this system. Use a plain, full name"
	default:
		return name, nil
	}
	return "", sources.Errorf(sources.ArgumentError, "the path %.200q %s", given, problem)
}

// isWindowsAlias reports whether a part is a short name, like REPORT~1, or ends in a dot or a space, which Windows drops.
func isWindowsAlias(name string) bool {
	alias, _ := regexp.MatchString(`[. ](/|$)|(^|/)[^/.]{1,6}~\d+(\.[^/.]{1,3})?(/|$)`, name) // the pattern is valid
	return alias && name != "."
}

// onDisk gives the whole path, for a person.
func (s *source) onDisk(name string) string {
	return filepath.Join(s.location, filepath.FromSlash(name))
}
