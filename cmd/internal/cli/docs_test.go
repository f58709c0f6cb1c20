package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/dotcall/dotcall/cmd/internal/setupfile"
	"github.com/dotcall/dotcall/sandbox"
)

const repository = "../../.."

func TestMain(m *testing.M) {
	sandbox.RunWorker()
	os.Exit(m.Run())
}

// TestExamplesInTheDocs checks the fenced blocks of README.md and docs, each page with data of its own.
//
//   - sh: the block must be valid shell, and every dotcall command in it must fit
//     the real commands, flags and argument counts. One that uses the source demo
//     is also run, unless it names a URL, a file or standard input, or would serve
//     for ever. It must succeed, or stop at a write, for which there is no terminal.
//   - js, ts: a script that calls no source but demo and names no URL is run, with
//     its writes approved, and must complete. Any other is compiled by the sandbox.
//   - yaml: a block with sources or policy at its top must be a file for apply.
//
// Give a block any other language, such as text, to leave it unchecked.
func TestExamplesInTheDocs(t *testing.T) {
	pages, _ := filepath.Glob(repository + "/docs/*.md")
	readme, _ := filepath.Glob(repository + "/README.md")
	fence := regexp.MustCompile("(?ms)^ *```(\\w*)\\n(.*?)^ *```")
	for _, page := range append(readme, pages...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			data := t.TempDir()
			for _, block := range fence.FindAllStringSubmatch(readText(t, page), -1) {
				switch language, text := block[1], block[2]; language {
				case "sh", "bash":
					checkShell(t, data, text)
				case "js", "ts":
					checkScript(t, data, text)
				case "yaml":
					if _, err := setupfile.Read([]byte(text), data); err != nil && regexp.MustCompile(`(?m)^(sources|policy):`).MatchString(text) {
						t.Errorf("%s%v", text, err)
					}
				}
			}
		})
	}
}

func TestEveryCommandHasExamplesThatWork(t *testing.T) {
	data := t.TempDir()
	eachCommand(newRoot(), func(cmd *cobra.Command) {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		checkShell(t, data, cmd.Example)
	})
}

func TestReferenceNamesEveryCommandAndFlag(t *testing.T) {
	reference := readText(t, repository+"/docs/cli.md")
	eachCommand(newRoot(), func(cmd *cobra.Command) {
		name, text := strings.TrimPrefix(cmd.CommandPath(), "dotcall "), reference
		if cmd.HasParent() && !cmd.HasSubCommands() {
			// A command's flags stand in its row, or under its heading.
			heading := strings.NewReplacer("source add", "source add and set", "source set", "source add and set").Replace(name)
			text = strings.Join(regexp.MustCompile("(?m)^\\| `"+name+"[ `].*|^### "+heading+"\\n(?:[^#].*\\n|\\n)*").FindAllString(reference, -1), "\n")
		}
		if text == "" {
			t.Errorf("docs/cli.md has no row for %s", name)
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !regexp.MustCompile("`--" + flag.Name + "[ `]").MatchString(text) {
				t.Errorf("docs/cli.md doesn't have --%s for %s", flag.Name, name)
			}
		})
	})
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func newRoot() *cobra.Command {
	return (&app{Process: Process{Getenv: func(string) string { return "" }}}).root()
}

// eachCommand leaves out help topics, and the shells under completion, which are cobra's.
func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() && cmd.Name() != "completion" {
			eachCommand(sub, visit)
		}
	}
}

func checkShell(t *testing.T, data, text string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		t.Errorf("%s\n%v", text, err)
		return
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		args, ok := dotcallArguments(call)
		if !ok {
			continue
		}
		cmd, err := parseCommand(args)
		if err != nil {
			t.Errorf("dotcall %q: %v", args, err)
		} else if runsOnDemo(cmd, args) {
			if code, output := runMain(t, data, args...); code != 0 && code != exitNotApproved {
				t.Errorf("dotcall %q: exit %d\n%s", args, code, output)
			}
		}
	}
}

// dotcallArguments also finds the command that another is given after --. What only a shell could expand becomes a placeholder.
func dotcallArguments(call *syntax.CallExpr) (args []string, found bool) {
	for _, word := range call.Args {
		fields, err := expand.Fields(&expand.Config{Env: expand.FuncEnviron(func(string) string { return "VALUE" })}, word)
		if err != nil {
			fields = []string{"VALUE"}
		}
		args = append(args, fields...)
	}
	for i, arg := range args {
		if (arg == "dotcall" || arg == "./dotcall") && (i == 0 || args[i-1] == "--") {
			return args[i+1:], true
		}
	}
	return nil, false
}

func parseCommand(args []string) (*cobra.Command, error) {
	root := newRoot()
	root.InitDefaultHelpCmd()
	cmd, rest, err := root.Find(commandFirst(root, args))
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(rest); err != nil || cmd.Flags().Changed("help") {
		return cmd, err
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return cmd, err
	}
	return cmd, cmd.ValidateArgs(cmd.Flags().Args())
}

func runsOnDemo(cmd *cobra.Command, args []string) bool {
	line := strings.Join(args, " ")
	if !regexp.MustCompile(`\bdemo\b`).MatchString(line) || regexp.MustCompile(`://|--(data|database|ca-file)\b| (@|-$)|VALUE`).MatchString(line) {
		return false
	}
	if cmd.Name() == "run" {
		return cmd.Flags().Changed("eval")
	}
	offline := []string{"demo", "call", "search", "describe", "types", "connect", "doctor", "runs", "policy set", "policy check", "source show", "source refresh", "token create"}
	return slices.Contains(offline, strings.TrimPrefix(cmd.CommandPath(), "dotcall "))
}

func checkScript(t *testing.T, data, code string) {
	t.Helper()
	others := regexp.MustCompile(`\btools\.(demo|search|describe)\b`).ReplaceAllString(code, "")
	if !strings.Contains(code, "tools.demo") || regexp.MustCompile(`\btools[.\[]|://`).MatchString(others) {
		code = "async function neverCalled() {\n" + code + "}\nreturn 1"
	}
	if exit, output := runMain(t, data, "run", "--yes", "-e", code); exit != 0 {
		t.Errorf("%s\n%s", code, output)
	}
}

func runMain(t *testing.T, data string, args ...string) (code int, output string) {
	var stdout, stderr bytes.Buffer
	env := map[string]string{"DOTCALL_DATA": data, "DOTCALL_DEMO": "true"}
	code = Main(t.Context(), Process{Args: args, Getenv: func(name string) string { return env[name] }, Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr})
	return code, stdout.String() + stderr.String()
}
