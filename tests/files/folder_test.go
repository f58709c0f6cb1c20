package files

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/openapi"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func TestFilesGoInAndOut(t *testing.T) {
	d := newDisk(t, server.Options{})
	d.put("in.PNG", "\x89\xff\x00")
	d.put("empty", "")
	c := d.Connect(t, harness.Accepting())

	c.Want(`const f = await tools.disk.read({path: "in.PNG"}), e = await tools.disk.read({path: "empty"});
		return [f instanceof File, f.name, f.type, f.size, e.name, e.type, e.size]`, `[true,"in.PNG","image/png",3,"empty","application/octet-stream",0]`)
	c.Want(`return (await tools.disk.list()).map((e) => [e.path, e.type, e.size])`, `[["empty","file",0],["in.PNG","file",3]]`)
	if asked := c.Questions(); len(asked) > 0 {
		t.Errorf("a read asked: %q", asked)
	}

	c.Want(`return await tools.disk.write({path: "a/b/out.bin", content: await tools.disk.read({path: "in.PNG"})})`, `{"path":"a/b/out.bin","replaced":false,"size":3}`)
	wantFile(t, d.path("a/b/out.bin"), "\x89\xff\x00")
	c.Want(`await tools.disk.write({path: "./a//é 1%.csv", content: CSV.stringify([{n: "é"}])});
		const f = await tools.disk.read({path: "a/é 1%.csv"}); return [f.type, CSV.parse(f)]`, `["text/csv",[{"n":"é"}]]`)
	c.Want(`return (await tools.disk.list({path: "a/"})).map((e) => e.path + " " + e.type)`, `["a/b folder","a/é 1%.csv file"]`)

	c.WantError(`await tools.disk.remove({path: "a/b"})`, "ToolError", "not empty")
	c.Want(`await tools.disk.remove({path: "a/b/out.bin"}); return await tools.disk.remove({path: "a/b"})`, `{"removed":"a/b"}`)
	c.WantError(`await tools.disk.read({path: "a/b/out.bin"})`, "ToolError", `tools.disk.list({path: "a"})`)
	c.Want(`return await tools.disk.remove({path: "gone"}).catch((e) => e.details.code)`, `"notFound"`)
	c.WantError(`await tools.disk.read({path: "a"})`, "ToolError", "is a folder")
	c.WantError(`await tools.disk.write({path: "x", content: {a: 1}}, {validate: false})`, "ArgumentError", "JSON.stringify")
	c.WantError(`await tools.disk.write({path: "x", content: "", append: true}, {validate: false})`, "ArgumentError", "append")
	c.WantError(`await tools.disk.remove({path: ""})`, "ArgumentError", "inside the folder")

	harness.WantWords(t, harness.JSON(c.Search(harness.Args{"query": "save a file"})), "disk.write")
	harness.WantWords(t, c.Value(`return await tools.describe("disk.write")`), "content: string | Blob")
}

func TestNoPathOrLinkLeadsOut(t *testing.T) {
	d, outside := newDisk(t, server.Options{}), t.TempDir()
	private := filepath.Join(outside, "private")
	ok(t, os.WriteFile(private, []byte("private"), 0o600))
	d.put("kept/file", "kept")
	for name, target := range map[string]string{"link": private, "out": outside, "dangling": filepath.Join(outside, "new"), "inside": "kept"} {
		ok(t, os.Symlink(target, d.path(name)))
	}
	c := d.Connect(t, harness.Accepting())
	for path, name := range map[string]string{
		private: "ArgumentError", "../" + filepath.Base(outside) + "/private": "ArgumentError", "kept/../kept/file": "ArgumentError",
		`kept\file`: "ArgumentError", "a\x00b": "ArgumentError", ".dotcall-1.tmp": "ArgumentError",
		"link": "DeniedError", "out/private": "DeniedError", "out/a/b": "DeniedError", "dangling": "DeniedError", "inside/file": "DeniedError",
	} {
		c.WantError(`await tools.disk.read({path: `+harness.JSON(path)+`})`, name)
		c.WantError(`await tools.disk.write({path: `+harness.JSON(path)+`, content: "x"})`, name)
	}
	c.WantError(`await tools.disk.list({path: "out"})`, "DeniedError", "symbolic link")
	c.WantError(`await tools.disk.remove({path: "out/private"})`, "DeniedError", "symbolic link")
	if asked := c.Questions(); len(asked) > 0 {
		t.Errorf("a refused call asked: %q", asked)
	}
	c.Want(`return await tools.disk.remove({path: "link"})`, `{"removed":"link"}`)
	wantFile(t, private, "private")
	wantFile(t, d.path("kept/file"), "kept")

	// The link appears only while the question is open.
	late := d.Connect(t, harness.ClientOptions{Answer: acceptAfter(t, func() error { return os.Symlink(outside, d.path("late")) })})
	late.WantError(`await tools.disk.write({path: "late/new", content: "x"})`, "DeniedError", "symbolic link")
	if left, _ := os.ReadDir(outside); len(left) != 1 {
		t.Errorf("outside the folder there is now %v", left)
	}
}

func acceptAfter(t *testing.T, meanwhile func() error) harness.Answer {
	return func(context.Context, *mcp.ElicitParams) *mcp.ElicitResult {
		if err := meanwhile(); err != nil {
			t.Error(err)
		}
		return &mcp.ElicitResult{Action: "accept"}
	}
}

func TestTheQuestionSaysWhenAFileIsReplaced(t *testing.T) {
	d := newDisk(t, server.Options{})
	const write = `return (await tools.disk.write({path: "a.txt", content: "new"})).replaced`
	c := d.Connect(t, harness.Accepting())
	c.Want(write, "false")
	d.put("a.txt", "old")
	ok(t, os.Chmod(d.path("a.txt"), 0o770))
	d.Connect(t, harness.ClientOptions{Answer: harness.Say("decline")}).WantError(write, "DeniedError")
	wantFile(t, d.path("a.txt"), "old")
	c.Want(write, "true")
	wantFile(t, d.path("a.txt"), "new")
	if asked := c.Questions(); len(asked) != 2 || !strings.Contains(asked[0], "Create a new file") || !strings.Contains(asked[1], "Replace an existing file") {
		t.Errorf("asked %q", asked)
	}
	if info, err := os.Stat(d.path("a.txt")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o770 {
		t.Errorf("the replaced file is %v, %v", info.Mode(), err)
	}

	late := d.Connect(t, harness.ClientOptions{Answer: acceptAfter(t, func() error { return os.WriteFile(d.path("b.txt"), []byte("theirs"), 0o600) })})
	run := late.WantError(`await tools.disk.write({path: "b.txt", content: "ours"})`, "ToolError", "has appeared")
	harness.WantWords(t, run.String(), `"outcome":"failed"`)
	wantFile(t, d.path("b.txt"), "theirs")
	if left, _ := os.ReadDir(d.dir); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestAQuestionAboutManyWritesSaysWhichReplaces(t *testing.T) {
	d := newDisk(t, server.Options{})
	d.put(strings.Repeat("x", 23), "old")
	c := d.Connect(t, harness.Accepting())
	c.Value(`await Promise.all(Array.from({length: 40}, (_, i) => tools.disk.write({path: "x".repeat(i + 1), content: "new"})))`)
	harness.WantWords(t, strings.Join(c.Questions(), "\n"), "Replace an existing file")

	c.Value(`await tools.disk.write({content: "y".repeat(100000), path: "xxx"})`)
	asked := c.Questions()
	harness.WantWords(t, asked[len(asked)-1], "Replace an existing file", `"path":"xxx"`)
}

func TestAnApprovalForANewFileDoesNotReplaceOneAfterARestart(t *testing.T) {
	t.Parallel()
	home, dir := harness.NewHome(t), t.TempDir()
	home.Run("source", "add", "disk", dir, "--kind", "folder")
	c, process := home.Stdio(harness.ClientOptions{})
	run := c.Execute(`for (const path of ["a", "b"]) await tools.disk.write({path, content: "ours"})`)
	if run.Status != runs.Paused {
		t.Fatalf("got %v", run)
	}
	ok(t, process.Kill())
	c.Session.Close() // it waits for the process
	home.Run("approve", "--yes")
	wantFile(t, filepath.Join(dir, "a"), "ours")
	ok(t, os.WriteFile(filepath.Join(dir, "b"), []byte("theirs"), 0o600))
	out := home.Try("", "approve", "--yes")
	harness.WantWords(t, out.Stdout+out.Stderr, "Create a new file", "no longer the one that was approved")
	wantFile(t, filepath.Join(dir, "b"), "theirs")
}

func TestAReaderNeverSeesHalfAWrite(t *testing.T) {
	d := newDisk(t, server.Options{})
	d.put("f", strings.Repeat("0", 200_000))
	d.Connect(t, harness.ClientOptions{Answer: harness.Allow("run")}).Want(`
		const write = (digit) => tools.disk.write({path: "f", content: String(digit).repeat(200000)});
		const isWhole = async () => { const text = await (await tools.disk.read({path: "f"})).text(); return text === text[0].repeat(200000) };
		await write(0);
		const calls = [1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((digit) => [write(digit), isWhole(), tools.disk.list().then((all) => all.length === 1)]);
		return (await Promise.all(calls)).every(Boolean)`, "true")
}

func TestReadsAreBounded(t *testing.T) {
	d := newDisk(t, server.Options{Limits: server.Limits{Upstream: outbound.Limits{Response: 100}}})
	d.put("fits", strings.Repeat("x", 100))
	d.put("large", strings.Repeat("x", 101))
	c := d.Connect(t, harness.Accepting())
	c.Want(`return (await tools.disk.read({path: "fits"})).size`, "100")
	c.WantError(`await tools.disk.read({path: "large"})`, "LimitError", "101 bytes", "--limit-response")
	c.WantError(`await tools.disk.list()`, "LimitError", "--limit-response")
	if runtime.GOOS != "windows" {
		ok(t, exec.Command("mkfifo", d.path("pipe")).Run())
		c.WantError(`await tools.disk.read({path: "pipe"})`, "ToolError", "regular files")
		c.WantError(`await tools.disk.write({path: "pipe", content: ""})`, "ToolError", "regular files")
		c.WantError(`await tools.disk.list({path: "pipe"})`, "ToolError", "not a folder")
	}
}

func TestConditionsSeeThePathThatIsUsed(t *testing.T) {
	t.Parallel()
	home, dir := harness.NewHome(t), t.TempDir()
	ok(t, os.Mkdir(filepath.Join(dir, "secret"), 0o700))
	ok(t, os.WriteFile(filepath.Join(dir, "secret", "key"), []byte("key"), 0o600))
	ok(t, os.Symlink("secret", filepath.Join(dir, "alias")))
	home.Run("source", "add", "disk", dir, "--kind", "folder")
	home.Run("policy", "set", "disk.write", "allow", "--when", `args.path.startsWith("reports/")`)
	home.Run("policy", "set", "disk.read", "deny", "--when", `args.path.startsWith("secret/")`)
	home.Run("policy", "set", "disk.list", "deny", "--when", `path == "/secret"`)
	c, _ := home.Stdio(harness.ClientOptions{Answer: harness.Say("decline")})

	c.Want(`return (await tools.disk.write({path: "./reports/a", content: "x"})).path`, `"reports/a"`)
	ok(t, os.Symlink("../secret", filepath.Join(dir, "reports", "up")))
	c.WantError(`await tools.disk.write({path: "reports/../b", content: "x"})`, "ArgumentError")
	for _, path := range []string{"reports/up/key", "reports/", "b"} {
		c.Want(`return await tools.disk.write({path: "`+path+`", content: "x"}).then(() => "written", () => "refused")`, `"refused"`)
	}
	for _, path := range []string{"secret/key", "./secret/key", "secret//key", "secret/./key/", "alias/key"} {
		c.WantError(`await tools.disk.read({path: "`+path+`"})`, "DeniedError")
	}
	c.WantError(`await tools.disk.list({path: "./secret/"})`, "DeniedError", "policy rule")
	wantFile(t, filepath.Join(dir, "secret", "key"), "key")
}

func TestTheDataFolderIsRefused(t *testing.T) {
	t.Parallel()
	home, links, dir := harness.NewHome(t), t.TempDir(), t.TempDir()
	inside := filepath.Join(home.Dir, "inside")
	ok(t, os.Mkdir(inside, 0o700))
	for _, overlapping := range []string{home.Dir, filepath.Dir(home.Dir), inside} {
		link := filepath.Join(links, filepath.Base(overlapping))
		ok(t, os.Symlink(overlapping, link))
		wantExit(t, home.Try("", "source", "add", "disk", overlapping, "--kind", "folder"), "data folder")
		wantExit(t, home.Try("", "source", "add", "disk", link, "--kind", "folder"), "data folder")
	}

	home.Run("source", "add", "disk", dir, "--kind", "folder")
	moved := filepath.Join(dir, "data")
	ok(t, os.CopyFS(moved, os.DirFS(home.Dir)))
	home.Env = append(home.Env, "DOTCALL_DATA="+moved)
	c, _ := home.Stdio(harness.Accepting())
	for _, call := range []string{`list()`, `read({path: "data/dotcall.db"})`, `write({path: "x", content: ""})`, `remove({path: "data/dotcall.db"})`} {
		c.WantError("await tools.disk."+call, "DeniedError", "data folder")
	}
	wantExit(t, home.Try("", "doctor"), "data folder")
}

func TestOnlyAPersonAtTheMachineAddsAFolder(t *testing.T) {
	d := newDisk(t, server.Options{})
	c, shop := d.Connect(t, harness.Accepting()), harness.Shop(harness.ShopOrigin)
	c.WantError(`await tools.executor.folder.addSource({namespace: "x", url: `+harness.JSON(d.dir)+`})`, "ToolNotFoundError")
	c.WantError(`await tools.executor.openapi.addSource({namespace: "disk", spec: `+harness.JSON(shop)+`})`, "DeniedError", "folder source")
	c.WantError(`await tools.executor.sources.refresh({namespace: "disk"})`, "DeniedError", "no refresh")

	console := d.Admin().As(toolsproxy.Actor{Name: "someone in the console"})
	for _, source := range []admin.NewSource{
		folderSource("other", t.TempDir()), folderSource("disk", t.TempDir()), folderSource("other", harness.ShopOrigin),
		{Config: sources.Config{Namespace: "disk"}, Document: []byte(shop)},
	} {
		_, err := console.AddSource(t.Context(), source)
		wantRefusal(t, err, "only from the server itself")
	}
	_, err := console.SetSource(t.Context(), "disk", admin.SourceChange{Change: func(c *sources.Config) { c.Location = t.TempDir() }})
	wantRefusal(t, err, "can't be changed")
	c.Want(`return await tools.disk.list()`, "[]")
}

func TestAFolderOnTheCommandLine(t *testing.T) {
	t.Parallel()
	home, dir := harness.NewHome(t), t.TempDir()
	file := filepath.Join(dir, "dotcall.yaml")
	wantExit(t, home.Try("", "source", "add", "disk", dir), "--kind folder")
	wantExit(t, home.Try("sources: {disk: {location: "+harness.JSON(dir)+"}}", "apply", "-"), "the kind folder")
	wantExit(t, home.Try("", "source", "add", "disk", file, "--kind", "folder"), "Make the folder")
	wantExit(t, home.Try("", "source", "add", "disk", harness.ShopOrigin, "--kind", "folder"), "path of a folder")
	harness.WantWords(t, home.Run("source", "add", "disk", dir, "--kind", "folder"), "Added disk (folder): 4 tools")
	harness.WantWords(t, home.Run("source", "set", "disk", "--exclude", "remove"), "3 tools")
	wantExit(t, home.Try("", "source", "set", "disk", "--header", "A: b"), "takes no base URL")
	harness.WantWords(t, home.Run("source", "refresh", "disk"), "3 tools")
	harness.WantWords(t, home.Run("source", "show", "disk"), "disk (folder)", dir)
	harness.WantWords(t, home.Run("doctor"), dir+" can be opened")

	exported, other := home.Run("export"), harness.NewHome(t)
	ok(t, os.WriteFile(file, []byte(exported), 0o600))
	wantExit(t, home.Try("", "source", "add", "disk", file, "--kind", "folder"), "not a folder")
	other.Run("apply", file)
	if again := other.Run("export"); again != exported {
		t.Errorf("exported:\n%s\nand after applying that:\n%s", exported, again)
	}
	harness.WantWords(t, other.Run("apply", file), "Nothing")
	harness.WantWords(t, other.Run("call", "disk.list"), "dotcall.yaml")

	ok(t, os.RemoveAll(dir))
	wantExit(t, home.Try("", "doctor"), "can't be opened")
	wantExit(t, home.Try("", "call", "disk.list"), "SourceError", "can't be opened")
}

// ownFolder is an embedding program's kind that has the name of the built-in one.
type ownFolder struct{ sources.Kind }

func (ownFolder) Name() string        { return "folder" }
func (ownFolder) TakesDocument() bool { return true }

func TestAProgramsOwnKindNamedFolderWins(t *testing.T) {
	t.Parallel()
	e := harness.Embed(t, server.Options{Kinds: []sources.Kind{ownFolder{openapi.New()}}})
	e.Connect(t, harness.Accepting()).Want(
		`const {kind, tools: n} = await tools.executor.folder.addSource({namespace: "shop", spec: `+harness.JSON(harness.Shop(harness.ShopOrigin))+`}); return [kind, n]`, `["folder",7]`)
}

func TestAFileNameInPlaceOfAFileGetsAWarning(t *testing.T) {
	d := newDisk(t, server.Options{})
	d.put("a.pdf", "the content")
	c := d.Connect(t, harness.Accepting())
	c.AddSource("api", `
openapi: 3.0.3
info: {title: Uploads, version: "1"}
servers: [{url: "`+harness.ShopOrigin+`"}]
paths:
  /form:
    post:
      tags: [files]
      operationId: form
      requestBody: {content: {multipart/form-data: {schema: {type: object, properties: {
        by: {type: string}, file: &file {type: string, format: binary}, more: {type: array, items: *file}}}}}}
  /raw:
    post: {tags: [files], operationId: raw, requestBody: {content: {application/octet-stream: {schema: *file}}}}
  /text:
    post: {tags: [files], operationId: text, requestBody: {content: {text/plain: {schema: {type: string}}}}}
`)
	for _, test := range []struct{ call, sent, warned string }{
		{`form({body: {file: "@a.pdf", by: "@ann"}})`, "@a.pdf", "body.file"},
		{`form({body: {more: ["x", "@a.pdf"]}})`, "@a.pdf", "body.more[1]"},
		{`raw({body: "@./a.pdf"})`, "@./a.pdf", "body is"},
		{`form({body: {file: await tools.disk.read({path: "a.pdf"}), by: "@ann"}})`, "the content", ""},
		{`raw({body: "@echo off\ndir"})`, "@echo off", ""},
		{`text({body: "@ann"})`, "@ann", ""},
	} {
		run := c.Execute("await tools.api.files." + test.call)
		requests := d.Spy.Requests()
		if run.Status != runs.Completed || (len(run.Warnings) == 1) != (test.warned != "") {
			t.Fatalf("%s gave %v", test.call, run)
		}
		harness.WantWords(t, string(requests[len(requests)-1].Body), test.sent)
		if test.warned != "" {
			harness.WantWords(t, run.Warnings[0], test.warned, "sent as text", "passes a File")
		}
	}
}
