package mcp

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/dotcall/dotcall/sources"
)

// Windows runs a .cmd or .bat file, such as npx, through cmd.exe, whose rules for a command line
// are not those that os/exec quotes by. This file is built everywhere, so that it is tested everywhere.

// maxBatchLine is the longest command line that cmd.exe takes, in UTF-16 units.
const maxBatchLine = 8191

var (
	// batchFile allows for the dots and spaces that Windows drops from the end of a name.
	batchFile = regexp.MustCompile(`(?i)\.(cmd|bat)[. ]*$`)
	// plainWord needs no quotes. It gets none, since a batch file sees them in %1.
	plainWord = regexp.MustCompile(`^[\w@+./:\\-]+$`)
	// beforeQuote finds the backslashes that the final program would take for an escape.
	beforeQuote = regexp.MustCompile(`(\\+)("|$)`)
)

// batchCommandLine returns the line with which cmd.exe runs a batch file, so that
// the program to which that passes %* gets the arguments as they are.
func batchCommandLine(file string, args []string) (string, error) {
	refuse := func(reason string) (string, error) {
		return "", sources.Errorf(sources.SourceError, "can't start %q: it is a batch file, and %s. Give the command that it runs instead, such as node and a script", file, reason)
	}
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\t' }
	if strings.ContainsFunc(file, isControl) || strings.Contains(file, `"`) {
		return refuse("cmd.exe can't be given its name")
	}
	words := []string{`"` + file + `"`}
	for i, arg := range args {
		if strings.ContainsFunc(arg, isControl) {
			return refuse(fmt.Sprintf("cmd.exe can't pass on the line break or control character in argument %d", i+1))
		}
		if !plainWord.MatchString(arg) {
			// A quote is doubled. To cmd.exe, \" would end the quotes, and an & after it would start a command.
			arg = `"` + strings.ReplaceAll(beforeQuote.ReplaceAllString(arg, "${1}${1}${2}"), `"`, `""`) + `"`
		}
		words = append(words, arg)
	}
	// Nothing escapes a % inside quotes. With an empty part of %cd% right after it, it starts no variable's name.
	command := strings.ReplaceAll(strings.Join(words, " "), "%", "%%cd:~,%")
	// No AutoRun commands, extensions on for that part of %cd%, no !variables!, and only the outer quotes are dropped.
	line := `cmd.exe /d /e:on /v:off /s /c "` + command + `"`
	if len(utf16.Encode([]rune(line))) > maxBatchLine {
		return refuse(fmt.Sprintf("its command line is longer than the %d characters that cmd.exe takes", maxBatchLine))
	}
	return line, nil
}
