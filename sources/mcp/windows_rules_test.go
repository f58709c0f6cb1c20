package mcp

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestBatchCommandLine(t *testing.T) {
	for arg, want := range map[string]string{
		`@scope/server-x`: `@scope/server-x`,
		``:                `""`,
		`C:\My Notes\`:    `"C:\My Notes\\"`,
		`a&b|c>d^(e)!f!`:  `"a&b|c>d^(e)!f!"`,
		`--key=a,b;c`:     `"--key=a,b;c"`,
		`{"a":"\"&b"}`:    `"{""a"":""\\""&b""}"`,
		`%PATH%`:          `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		got, err := batchCommandLine(`C:\Program Files\npx.cmd`, []string{arg})
		if want = `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\npx.cmd" ` + want + `"`; got != want || err != nil {
			t.Errorf("%s gave\n%s (%v), want\n%s", arg, got, err, want)
		}
	}
	for _, command := range [][]string{{"a.cmd", "b\nc"}, {"a.cmd", "b\rc"}, {"a.cmd", "\x00"}, {"a.cmd", "\x1a"}, {`a".cmd`}, {"a.cmd", strings.Repeat("%", 1100)}} {
		if _, err := batchCommandLine(command[0], command[1:]); err == nil || !strings.Contains(err.Error(), "batch file") {
			t.Errorf("%.20q gave %v", command, err)
		}
	}
	for name, want := range map[string]bool{"npx.cmd": true, "RUN.BAT": true, "a.cmd. .": true, "cmd.exe": false, `a.cmd\node.exe`: false} {
		if batchFile.MatchString(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

// splitAsC splits a command line by the rules of Microsoft's C runtime, which node and python follow.
func splitAsC(line string) (args []string) {
	var word strings.Builder
	quoted := false
	for i := 0; i < len(line); i++ {
		rest := strings.TrimLeft(line[i:], `\`)
		switch slashes := len(line) - i - len(rest); {
		case slashes > 0 && strings.HasPrefix(rest, `"`):
			word.WriteString(strings.Repeat(`\`, slashes/2) + strings.Repeat(`"`, slashes%2))
			i += slashes - 1 + slashes%2
		case quoted && strings.HasPrefix(line[i:], `""`):
			word.WriteByte('"')
			i++
		case line[i] == '"':
			quoted = !quoted
		case !quoted && (line[i] == ' ' || line[i] == '\t'):
			args = append(args, word.String())
			word.Reset()
		default:
			word.WriteByte(line[i])
		}
	}
	return append(args, word.String())
}

func FuzzBatchArguments(f *testing.F) {
	for _, arg := range []string{``, `"`, `\"&echo x`, `a\\`, `a b\`, `%a%^`, `""|""`, "é\t\xff", `%%cd:~,%`} {
		f.Add(arg, `\\"<`+arg)
	}
	inQuotes := regexp.MustCompile(`"[^"]*"`)
	f.Fuzz(func(t *testing.T, a, b string) {
		line, err := batchCommandLine("x.cmd", []string{a, b})
		if err != nil {
			return
		}
		_, command, _ := strings.Cut(strings.TrimSuffix(line, `"`), ` /c "`)
		if strings.Count(command, "%") != 3*strings.Count(command, "%%cd:~,%") {
			t.Errorf("a variable could be expanded in %s", command)
		}
		command = strings.ReplaceAll(command, "%%cd:~,%", "%")
		if strings.ContainsAny(inQuotes.ReplaceAllString(command, ""), `&|<>^()"`) {
			t.Errorf("cmd.exe would act on %s", command)
		}
		if got := splitAsC(command); !slices.Equal(got, []string{"x.cmd", a, b}) {
			t.Errorf("%s gives %q", command, got)
		}
	})
}

func TestInheritedVariables(t *testing.T) {
	everything := func(string) (string, bool) { return "x", true }
	windows := inheritedEnv("windows", everything)
	const typescript = "APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PROCESSOR_ARCHITECTURE SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE PROGRAMFILES"
	for name := range strings.FieldsSeq(typescript + " PATHEXT COMSPEC") {
		if !slices.Contains(windows, name+"=x") {
			t.Errorf("%s is not passed on Windows", name)
		}
	}
	if got := inheritedEnv("linux", everything); !slices.Equal(got, []string{"PATH=x", "HOME=x"}) {
		t.Errorf("Linux gets %q", got)
	}
	if got := inheritedEnv("windows", func(name string) (string, bool) { return "() { :; }", name == "TEMP" }); got == nil || len(got) > 0 {
		t.Errorf("got %#v, want an empty list", got)
	}
}
