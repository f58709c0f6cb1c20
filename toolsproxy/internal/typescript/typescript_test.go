package typescript_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/arguments"
	"github.com/dotcall/dotcall/toolsproxy/internal/typescript"
)

type schema = sources.Schema

func of(types ...string) *schema    { return &schema{Types: types} }
func ref(name string) *schema       { return &schema{Ref: name} }
func oneOf(all ...*schema) *schema  { return &schema{OneOf: all} }
func allOf(all ...*schema) *schema  { return &schema{AllOf: all} }
func arrayOf(items *schema) *schema { return &schema{Types: []string{"array"}, Items: items} }

func enum(values ...string) *schema {
	s := &schema{}
	for _, value := range values {
		s.Enum = append(s.Enum, json.RawMessage(value))
	}
	return s
}

// prop is a property, which is required if its name ends in "!".
func prop(name string, s *schema) sources.Property { return sources.Property{Name: name, Schema: s} }

func object(properties ...sources.Property) *schema {
	s := of("object")
	for _, p := range properties {
		name, required := strings.CutSuffix(p.Name, "!")
		if s.Properties = append(s.Properties, prop(name, p.Schema)); required {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

var named = map[string]*schema{
	"Id": {Types: []string{"integer"}, ReadOnly: true},
	"User": object(
		prop("id!", ref("Id")),
		prop("name!", &schema{Types: []string{"string"}, Description: "<p>Their [full name](https://example.com).</p>"}),
		prop("password", &schema{Types: []string{"string"}, WriteOnly: true}),
		prop("role", enum(`"admin"`, `"guest"`)),
	),
	"Node":    object(prop("next!", oneOf(ref("Node"), of("string"))), prop("children!", arrayOf(ref("Node")))),
	"Pet":     {Properties: []sources.Property{prop("name", of("string"))}, OneOf: []*schema{ref("Cat"), ref("Dog")}},
	"Cat":     allOf(ref("Pet"), object(prop("lives!", of("integer")))),
	"Dog":     allOf(ref("Pet"), object(prop("good!", of("boolean")))),
	"Self":    oneOf(ref("Self"), of("string")),
	"Blob":    object(prop("file!", of("bytes"))),
	"string":  enum(`"a\u2028\u001b"`, `-1.5`, `true`, `null`),
	"Odd":     object(prop("a-b!", &schema{Description: "*/ alert(1) /*\n\x1b[2J", Default: []byte(`"*/"`)}), prop("__proto__!", of("string"))),
	"Map":     {Additional: arrayOf(&schema{Types: []string{"string"}, Nullable: true})},
	"Open":    {Properties: []sources.Property{prop("a", of("string"))}, Additional: of("number")},
	"Strict":  allOf(ref("Open"), &schema{Required: []string{"a"}}),
	"Mixed":   arrayOf(allOf(ref("Open"), oneOf(ref("Cat"), ref("Dog")))),
	"Dangles": arrayOf(ref("Gone")),
}

func resolve(name string) *schema { return named[name] }

var updateUser = &sources.Description{
	Input:  object(prop("org!", of("string")), prop("notify", of("boolean")), prop("body!", ref("User"))),
	Output: arrayOf(ref("User")),
	Pages:  true,
}

func tool(id string, d *sources.Description, resolve typescript.Resolver, asks bool, budget int) string {
	return typescript.Together([]typescript.Subject{{ID: id, Tool: d, Asks: asks, Resolve: resolve, Budget: budget}})[0]
}

func typeText(namespace, name string, resolve typescript.Resolver, budget int) string {
	return typescript.Together([]typescript.Subject{{ID: namespace + "." + name, Resolve: resolve, Budget: budget}})[0]
}

func TestTool(t *testing.T) {
	want := `// tools.hr.users.update(args: Input): Promise<Output>
// It asks a person for approval.
// It pages: a second argument {all: true, maxItems?: number} gives the items of every page in one array.
// Example: await tools.hr.users.update({org: "org", body: {name: "name"}})
type Input = {
  org: string;
  notify?: boolean;
  body: {
    /** Their full name. */
    name: string;
    password?: string;
    role?: "admin" | "guest";
  };
};
type Output = User[];
type User = {
  id: number;
  /** Their full name. */
  name: string;
  role?: "admin" | "guest";
};
`
	if diff := cmp.Diff(want, tool("hr.users.update", updateUser, resolve, true, 4000)); diff != "" {
		t.Error(diff)
	}
}

func TestType(t *testing.T) {
	for name, want := range map[string]string{
		"User":    "readonly id?: number;",
		"Node":    "type Node = { next: Node | string; children: Node[] };",
		"Cat":     "type Cat = { name?: string } & { lives: number };",
		"Blob$":   "type Blob$ = { file: Blob };",
		"string":  `type string$ = "a\u2028\u001b" | -1.5 | true | null;`,
		"Odd":     `/** *\/ alert(1) /* [2J @default "*\/" */` + "\n" + `  "a-b": unknown;`,
		"Map":     "type Map = { [key: string]: (string | null)[] };",
		"Strict":  "type Strict = Open & { a: unknown };",
		"Mixed":   "type Mixed = (Open & (Cat | Dog))[];",
		"Dangles": "type Gone = unknown;",
	} {
		if got := typeText("hr", name, resolve, 4000); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s:\n%s", name, want, got)
		}
	}
	if got := typeText("hr", "Gone", resolve, 4000); got != "" {
		t.Errorf("got %q for no type", got)
	}
}

func wide(count int, suffix string, s func(i int) *schema) *schema {
	var properties []sources.Property
	for i := range count {
		properties = append(properties, prop(fmt.Sprint("field", i, suffix), s(i)))
	}
	return object(properties...)
}

func TestSignature(t *testing.T) {
	text := func(int) *schema { return of("string") }
	for want, d := range map[string]*sources.Description{
		`({org: string, body: {name: string, password?: string, role?: "admin" | "guest"}, notify?: boolean}): User[] // one page`: updateUser,

		`(): unknown`: {Input: object()},
		`({body?: {lives: number, name?: string} | …}): unknown`: {Input: object(prop("body", ref("Pet")))},
		`({"x-id": Blob[]}): {items, total, …}`: {
			Input:  object(prop("x-id!", arrayOf(of("bytes")))),
			Output: object(prop("total", of("integer")), prop("items", arrayOf(ref("User")))),
		},
	} {
		if got := typescript.Signature("a.b", d, resolve, typescript.Interest{}); got != "tools.a.b"+want {
			t.Errorf("got  %s\nwant tools.a.b%s", got, want)
		}
	}
	for _, suffix := range []string{"", "!"} {
		got := typescript.Signature("a.b", &sources.Description{Input: wide(500, suffix, text)}, resolve, typescript.Interest{})
		if len(got) > 300 || !strings.Contains(got, "({field0") || !strings.Contains(got, "…") {
			t.Errorf("got %s", got)
		}
	}
}

func TestArgumentsAreNeverReadOnly(t *testing.T) {
	d := &sources.Description{Input: object(prop("id!", ref("Id")))}
	d.Input.Closed = true
	got := typescript.Signature("a.b", d, resolve, typescript.Interest{}) + tool("a.b", d, resolve, false, 1000)
	for _, want := range []string{"({id: number})", "({id: 1})", "type Input = { id: number };"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in:\n%s", want, got)
		}
	}
}

func TestBudgetCutsTheInputLast(t *testing.T) {
	lookups := 0
	endless := func(name string) *schema {
		lookups++
		return wide(10, "", func(i int) *schema { return ref(fmt.Sprint(name, i)) })
	}
	documented := func(int) *schema { return &schema{Types: []string{"string"}, Description: strings.Repeat("word ", 50)} }
	d := &sources.Description{Input: wide(60, "", documented), Output: ref("T")}
	for _, budget := range []int{0, 100, 500, 1000, 2500, 8000, 24000} {
		got := tool("a.b", d, endless, false, budget)
		if len(got) > budget {
			t.Errorf("%d bytes for a budget of %d", len(got), budget)
		}
		if budget >= 2500 && (!strings.Contains(got, "field59?: string") || !strings.Contains(got, `search({ids: ["a.T`)) {
			t.Errorf("for a budget of %d:\n%s", budget, got)
		}
	}
	if lookups > 5000 {
		t.Errorf("%d types were read", lookups)
	}
}

func TestExamplesPassTheCheck(t *testing.T) {
	for name := range named {
		d := &sources.Description{Input: object(prop("body!", ref(name)))}
		example := typescript.Example(d, resolve)
		if _, err := arguments.Check(d.Input, resolve, example); err != nil {
			t.Errorf("%s: %s: %v", name, example.JSON(), err)
		}
	}
	d := &sources.Description{Input: object(
		prop("a!", &schema{Types: []string{"integer"}, Example: []byte(`"many"`)}),
		prop("b!", &schema{Types: []string{"string"}, Example: []byte(`"octo"`)}),
		prop("body", ref("Node")),
	)}
	if got, want := string(typescript.Example(d, resolve).JSON()), `{"a":1,"b":"octo","body":{"next":"next","children":[]}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// everyType is a source with a tool for each named type.
type everyType struct{ sources.Source }

func (everyType) Type(name string) *schema { return named[name] }

func (everyType) Describe(tool sources.Tool) (*sources.Description, error) {
	if named[tool.Key] == nil {
		return nil, errors.New("*/ broken")
	}
	return &sources.Description{Input: object(prop("body!", ref(tool.Key))), Output: ref(tool.Key)}, nil
}

const script = `
async function main() {
  const user = await tools.hr.echo.User({ body: { name: "n", password: "p" } });
  const id: number = user.id;
  const { status, body } = await tools.class.echo.Cat({ body: { lives: 9 } }, { response: true });
  const pages: unknown[] = await tools.hr.echo.Mixed({ body: [] }, { all: true });
  await tools.hr.echo.Blob({ body: { file: new Uint8Array() } });
  await tools.hr.echo();
  // @ts-expect-error
  user.password;
  // @ts-expect-error
  await tools.hr.echo.User({ body: { name: "n", role: "king" } });
  // @ts-expect-error
  await tools.hr.echo.Strict({ body: {} });
  return id + status + body.lives + pages.length;
}
`

func TestDeclarationsCompile(t *testing.T) {
	tsc, err := exec.LookPath(filepath.Join(os.Getenv("DOTCALL_TEST_NODE_MODULES"), ".bin", "tsc"))
	if err != nil {
		if tsc, err = exec.LookPath("tsc"); err != nil {
			t.Skip("tsc is neither on PATH nor in $DOTCALL_TEST_NODE_MODULES/.bin")
		}
	}
	tools := []sources.Tool{{Name: "echo", Summary: "*/", Deprecated: true}}
	for name := range named {
		tools = append(tools, sources.Tool{Name: "echo." + name, Key: name, Method: "POST", Path: "/*/"})
	}
	files := map[string]string{"script.ts": script}
	for _, namespace := range []string{"hr", "class"} {
		var out strings.Builder
		if err := typescript.Declarations(&out, namespace, tools, everyType{}); err != nil {
			t.Fatal(err)
		}
		files[namespace+".d.ts"] = out.String()
	}
	cmd := exec.CommandContext(t.Context(), tsc, "--strict", "--noEmit", "--skipDefaultLibCheck")
	cmd.Dir = t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd.Args = append(cmd.Args, name)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"*/", "*<p>/", "[a](*/", "a\n\u2028\x1b\xff", "<a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d := &sources.Description{Input: object(prop("a", &schema{Types: []string{"string"}, Description: text, Format: text}))}
		got := tool("a.b", d, nil, false, 4000)
		if strings.Count(got, "*/") > strings.Count(got, " */\n") || strings.Count(got, "\n") > 8 || strings.ContainsAny(got, "\x1b\r\u2028") {
			t.Errorf("got %q", got)
		}
	})
}
