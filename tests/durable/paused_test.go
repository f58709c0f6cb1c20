package durable

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// everything puts all that a script can be told into its one write.
const everything = `
	const file = await tools.shop.orders.get({id: "file"}), {id} = await tools.shop.orders.get({id: "big"});
	const missing = await tools.shop.orders.get({id: "missing"}).catch(e => [e.name, e.status]);
	const first = await Promise.race([tools.shop.orders.list(), new Promise(done => setTimeout(done, 1, "timer"))]);
	const body = {bytes: [...await file.bytes()], id: String(id), missing, first, keys: Object.keys(tools), random: Math.random(), uuid: crypto.randomUUID(), now: Date.now()};
	console.log("before");
	await tools.shop.orders.create({body});
	console.log("after");
	return {body}`

func TestAPausedRunOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	for end, signal := range map[string]os.Signal{"EOF": nil, "SIGTERM": syscall.SIGTERM, "SIGKILL": os.Kill} {
		for road, goOn := range map[string]func(place, harness.Run){
			"approve": func(p place, _ harness.Run) {
				harness.WantWords(p.t, p.Try("", "approve", "--yes").Stderr, "went on here, and has completed")
			},
			"resume": func(p place, run harness.Run) {
				client, _ := p.Stdio(harness.Accepting())
				client.Resume(run.RunID)
			},
			"serve": func(p place, _ harness.Run) {
				served := p.Serve()
				p.Run("approve", "--yes")
				harness.Eventually(p.t, "the server has ended the run", func() bool { return strings.Contains(served.Stderr.String(), "run ended") })
			},
		} {
			t.Run(end+"/"+road, func(t *testing.T) {
				p := newPlace(t)
				p.api.Handle("GET /orders/file", func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Content-Type", "image/png")
					_, _ = w.Write([]byte{0, 255})
				})
				p.api.JSON("GET /orders/big", http.StatusOK, json.RawMessage(`{"id":9007199254740993}`))
				p.api.JSON("GET /orders/missing", http.StatusNotFound, nil)
				client, process := p.Stdio(harness.ClientOptions{})
				run := client.Execute(everything)
				if signal != nil {
					ok(t, process.Signal(signal))
				}
				client.Session.Close()
				harness.WantWords(t, p.Try("", "approve").Stdout, "the data behind it is up to", `"9007199254740993"`)

				goOn(p, run)
				got := p.editor().Resume(run.RunID)
				wantResult(t, got, string(run.Approvals[0].Arguments))
				harness.WantSent(t, p.api.Spy, "GET /orders/file", "GET /orders/big", "GET /orders/missing", "GET /orders", "POST /orders")
				if !slices.Equal(got.Logs, []string{"before", "after"}) || p.report(run.RunID).Summary.Calls != 5 || p.count("logs") != 0 {
					t.Errorf("got %v, with %d pieces of log left", got, p.count("logs"))
				}
			})
		}
	}
}

func TestAQuestionThatIsOpenInTheEditorSurvivesSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	p, asked := newPlace(t), make(chan struct{})
	client, process := p.Stdio(harness.ClientOptions{Protocol: harness.OldProtocol, Answer: func(ctx context.Context, _ *mcp.ElicitParams) *mcp.ElicitResult {
		close(asked)
		<-ctx.Done()
		return &mcp.ElicitResult{Action: "cancel"}
	}})
	go func() {
		<-asked
		_ = process.Signal(syscall.SIGTERM) // or the test hangs
	}()
	run := client.Execute(`return tools.shop.orders.delete({id: 1})`)
	client.Session.Close()
	wantResult(t, p.finish(run), `{"ok":true}`)
}

func TestConcurrentWritesAreDecidedOneByOneInNewProcesses(t *testing.T) {
	p := newPlace(t)
	run := p.pause(`const order = [];
		await Promise.all([1, 2, 3].map(id => tools.shop.orders.delete({id}).then(() => order.push(id), e => order.push(e.name))));
		return order.sort()`)
	p.Run("approve", run.Approvals[2].ID, "--yes")
	harness.WantSent(t, p.api.Spy, "DELETE /orders/3")
	p.Run("deny", run.Approvals[0].ID)
	if got := p.editor().Call("resume", harness.Args{"runId": run.RunID, "approve": []string{"x"}}); len(got.Approvals) != 1 || got.Approvals[0].ID != run.Approvals[1].ID {
		t.Errorf("got %v", got)
	}
	wantResult(t, p.finish(run), `[2,3,"DeniedError"]`)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/3", "DELETE /orders/2")
}

func TestAnAnswerForTheRunHoldsInLaterLives(t *testing.T) {
	p := newPlace(t)
	run := p.pause(`await tools.shop.orders.delete({id: 1}); await tools.shop.orders.create({body: {}}); await tools.shop.orders.delete({id: 2})`)
	p.Run("approve", "--yes", "--for-run")
	p.Run("approve", "--yes")
	if report := p.report(run.RunID); report.Status != runs.Completed || len(report.Approvals) != 2 {
		t.Errorf("got %s", harness.JSON(report))
	}
}

func TestAnUploadIsTheSameRequestAfterARestart(t *testing.T) {
	p := newPlace(t)
	p.Pipe(strings.Replace(harness.Shop(p.api.URL), "application/json", "multipart/form-data", 1), "source", "add", "forms", "-")
	run := p.pause(`await tools.forms.orders.create({body: {file: new File([new Uint8Array([0, 255])], "a.bin"), note: "\0\u2028"}})`)
	wantCompleted(t, p.finish(run))
	harness.WantWords(t, string(p.api.Requests()[0].Body), "\x00\xff")
}

func TestWhatChangedDuringThePauseIsCheckedAgain(t *testing.T) {
	t.Parallel()
	const code = `await tools.shop.orders.delete({id: 1})`
	for name, tc := range map[string]struct {
		change func(place)
		words  string
	}{
		"a rule denies it":   {func(p place) { p.Run("policy", "set", "shop.orders.delete", "deny") }, "denies it"},
		"the source is gone": {func(p place) { p.Run("source", "remove", "shop") }, "shop.orders.delete"},
		"the source has moved": {func(p place) {
			p.Pipe(harness.Shop(p.api.URL+"/v2"), "source", "add", "shop", "-")
			p.Run("policy", "set", "shop.*", "allow")
		}, "no longer the one that was approved"},
	} {
		for _, where := range []string{"in a new process", "in the same process"} {
			t.Run(name+" "+where, func(t *testing.T) {
				p := newPlace(t, "DOTCALL_APPROVALS=client")
				client := p.editor()
				var run harness.Run
				if where == "in a new process" {
					run = p.pause(code)
				} else {
					run = client.Execute(code)
				}
				tc.change(p)
				got := client.Call("resume", harness.Args{"runId": run.RunID, "approve": []string{run.Approvals[0].ID}})
				harness.WantWords(t, got.String(), `"failed"`, tc.words)
				harness.WantSent(t, p.api.Spy)
			})
		}
	}
}

func TestARuleDoesNotOverruleADenial(t *testing.T) {
	p := newPlace(t)
	run := p.pause(`await tools.shop.orders.delete({id: 1})`)
	p.Run("policy", "set", "shop.*", "allow")
	p.Run("deny", "--yes")
	wantFailure(t, p.finish(run), "DeniedError")
	harness.WantSent(t, p.api.Spy)
}

func TestARunKeepsTheBoundsOfItsFirstProcess(t *testing.T) {
	p := newPlace(t)
	p.Run("policy", "set", "shop.orders.list", "ask")
	p.Run("policy", "set", "shop.orders.delete", "allow")
	wantFailure(t, p.finish(p.pause(`await tools.shop.orders.list(); await tools.shop.orders.delete({id: 1})`, "--read-only")), "DeniedError", "read-only")
	wantFailure(t, p.finish(p.pause(`await tools.shop.orders.list(); await tools.shop.orders.get({id: 1})`, "--limit-calls", "1")), "LimitError", `"calls"`)
	harness.WantSent(t, p.api.Spy, "GET /orders", "GET /orders")
}

func TestATokenIsCheckedAgain(t *testing.T) {
	p := newPlace(t)
	served := p.Serve()
	start := func(name string, flags ...string) harness.Run {
		token := strings.TrimSpace(p.Run(append([]string{"token", "create", name}, flags...)...))
		return harness.ConnectHTTP(t, served.URL, token, harness.ClientOptions{}).Execute(`await tools.shop.orders.delete({id: 1}).catch(() => tools.shop.orders.list())`)
	}
	revoked, expired := start("revoked"), start("expired", "--expires", "5s")
	ends := time.After(5 * time.Second)
	kill(t, served)
	p.Run("token", "revoke", "revoked")
	<-ends
	p.Run("approve", "--yes")
	harness.WantWords(t, p.Run("runs", revoked.RunID), "interrupted", "cancelled")
	harness.WantWords(t, p.Run("runs", expired.RunID), "interrupted", "expired while the run waited")
	harness.WantSent(t, p.api.Spy)
}

func TestASleepingRunExpiresAndCanBeCancelled(t *testing.T) {
	p := newPlace(t)
	const code = `return tools.shop.orders.delete({id: 1}).catch(e => e.message)`
	client := p.editor("--limit-approval", "3s")
	alive, orphan := client.Execute(code), p.pause(code, "--limit-approval", "3s")
	p.Serve() // which must not go on with the script of an editor that was closed
	harness.WantWords(t, string(collect(t, client, alive.RunID).Result), "expired, unanswered, after 3s")
	wantFailure(t, collect(t, client, orphan.RunID), "DeniedError", "expired, unanswered, after 3s")

	cancelled := p.pause(`await tools.shop.orders.delete({id: 2})`)
	p.Run("runs", cancelled.RunID, "--cancel")
	wantFailure(t, p.editor().Resume(cancelled.RunID), "InterruptedError", "cancelled", `"outcome":"skipped"`)
	harness.WantWords(t, p.Run("approve", "--yes"), "Nothing waits")
	harness.WantSent(t, p.api.Spy)
}

// Only the editor's process has the variable, so the run must go on there.
func TestARunGivesUpItsWorkerButNotItsProcess(t *testing.T) {
	p := newPlace(t)
	p.Run("secret", "set", "key", "--env", "SHOP_KEY")
	p.Run("source", "add", "shop", p.api.ShopURL(), "--bearer", "key")
	plain := p.Env
	p.Env = append(slices.Clip(plain), "SHOP_KEY=the-value-of-the-key")
	client := p.editor()
	p.Env = plain
	var waiting []harness.Run
	for id := range 140 { // more than may wait with a worker
		waiting = append(waiting, client.Execute(fmt.Sprintf(`return tools.shop.orders.delete({id: %d})`, id)))
	}
	harness.Eventually(t, "all are asleep", func() bool { return p.count("runs WHERE asleep = 1") == len(waiting) })
	p.Run("approve", waiting[7].Approvals[0].ID, "--yes")
	harness.Eventually(t, "it goes on by itself", func() bool { return p.report(waiting[7].RunID).Status == runs.Completed })
	harness.WantSent(t, p.api.Spy, "DELETE /orders/7")
}

func TestASourceThatAScriptAddsSurvivesBothOfItsQuestions(t *testing.T) {
	p := newPlace(t)
	const key = "a-key-written-in-the-script"
	docs := httptest.NewServer(harness.ServeText(harness.Shop(p.api.URL)))
	t.Cleanup(docs.Close)
	run := p.pause(fmt.Sprintf(`await tools.executor.openapi.addSource({namespace: "added", spec: %q, headers: {"X-Api-Key": %q}});
		await tools.added.orders.delete({id: 1});
		console.log(%[2]q);
		return Object.keys(tools)`, docs.URL, key))
	wantResult(t, p.finish(run), `["added","shop","executor"]`)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1")
	if report := p.report(run.RunID); len(report.Approvals) != 3 || p.onDisk(key) {
		t.Errorf("the key is on disk: %v, in %s", p.onDisk(key), harness.JSON(report))
	}
}

func TestASecondQuestionIsMatchedThoughTheFirstWasNeverAsked(t *testing.T) {
	p, other := newPlace(t), harness.NewUpstream(t)
	docs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, harness.Shop(map[string]string{"/a": p.api.URL, "/b": other.URL}[r.URL.Path]))
	}))
	t.Cleanup(docs.Close)
	run := p.pause(fmt.Sprintf(`for (const namespace of ["a", "b"]) await tools.executor.openapi.addSource({namespace, spec: %q + namespace})`, docs.URL+"/"))
	p.Run("approve", "--yes", "--for-run")
	wantCompleted(t, p.finish(run))
}

func TestARunThatWakesInABusyProcessWaitsForAWorker(t *testing.T) {
	p := newPlace(t, "DOTCALL_LIMIT_WAIT=500ms")
	client := p.editor("--workers", "1", "--queue", "1")
	run := client.Execute(`await tools.shop.orders.delete({id: 1})`)
	harness.Eventually(t, "it is asleep", func() bool { return p.count("runs WHERE asleep = 1") == 1 })
	for range 2 {
		client.Execute(`await new Promise(done => setTimeout(done, 2000))`)
	}
	p.Run("approve", "--yes")
	wantCompleted(t, collect(t, client, run.RunID))
}

func TestApproveSaysWhenItMustStayForAnAnswer(t *testing.T) {
	p := newPlace(t)
	run := p.pause(`for (const id of [1, 2]) await tools.shop.orders.delete({id})`)
	cmd, said := p.Command("approve", "--yes", "--keep-responses=false"), &harness.Buffer{}
	cmd.Stderr = said
	ok(t, cmd.Start())
	harness.Eventually(t, "it says so", func() bool { return strings.Contains(said.String(), "waits here") })
	p.Run("approve", "--yes")
	ok(t, cmd.Wait())
	wantCompleted(t, p.finish(run))
}

func TestAnInterruptedApproveNamesWhatHasNotGoneOn(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows can't send an interrupt")
	}
	p := newPlace(t)
	arrived := p.hang("DELETE /orders/1")
	p.pause(`await tools.shop.orders.delete({id: 1})`)
	second := p.pause(`await tools.shop.orders.delete({id: 2})`)
	cmd, said := p.Command("approve", "--yes"), &harness.Buffer{}
	cmd.Stderr = said
	ok(t, cmd.Start())
	<-arrived
	ok(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // interrupted, as asked
	harness.WantWords(t, said.String(), "`dotcall approve "+second.Approvals[0].ID+"` goes on")
	p.Run("approve", second.Approvals[0].ID, "--yes")
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "DELETE /orders/2")
}

func TestAWriteInFlightMayFinishWhenTheEditorCloses(t *testing.T) {
	p := newPlace(t)
	p.Run("policy", "set", "shop.orders.delete", "allow")
	closing := make(chan struct{})
	p.api.Handle("DELETE /", func(http.ResponseWriter, *http.Request) {
		<-closing
		time.Sleep(100 * time.Millisecond)
	})
	client := p.editor()
	run := client.Execute(`await Promise.all([tools.shop.orders.delete({id: 1}), tools.shop.orders.create({body: {}})])`)
	close(closing)
	client.Session.Close()
	wantCompleted(t, p.finish(run))
}

func TestAMaskedValueIsNotWrittenBackAfterARestart(t *testing.T) {
	p := newPlace(t)
	p.Pipe("the-value-of-the-key", "secret", "set", "key")
	p.Run("source", "add", "shop", p.api.ShopURL(), "--bearer", "key")
	p.api.JSON("GET /orders", http.StatusOK, harness.Args{"key": "the-value-of-the-key"})
	run := p.pause(`const body = await tools.shop.orders.list(); await tools.shop.orders.delete({id: 1}); await tools.shop.orders.create({body})`)
	wantFailure(t, p.finish(run), "ArgumentError", "would overwrite")
}

func TestUpstreamQuestions(t *testing.T) {
	p := newPlace(t, "DOTCALL_APPROVALS=pause")
	var calls atomic.Int32
	upstream := mcp.NewServer(&mcp.Implementation{Name: "asker"}, nil)
	for name, readOnly := range map[string]bool{"read": true, "write": false} {
		upstream.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}},
			func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				calls.Add(1)
				answer, err := req.Session.Elicit(ctx, &mcp.ElicitParams{
					Message: "Which size?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"size":{"type":"string"}}}`),
				})
				if err != nil {
					return nil, err
				}
				return &mcp.CallToolResult{StructuredContent: answer.Content}, nil
			})
	}
	api := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, nil))
	t.Cleanup(func() { api.CloseClientConnections(); go api.Close() }) // its tools wait for answers from processes that were killed
	p.Run("source", "add", "m", api.URL, "--kind", "mcp")
	p.Run("policy", "set", "m.*", "allow")
	wantCalls := func(want int32) {
		t.Helper()
		if got := calls.Swap(0); got != want {
			t.Errorf("the upstream was called %d times, want %d", got, want)
		}
	}

	// An answered question is replayed.
	client := p.editor()
	run := client.Execute(`const body = await tools.m.write(); await tools.shop.orders.create({body}); return body`)
	p.Run("approve", "--yes", "--answer", `{"size": "small"}`)
	client.Resume(run.RunID)
	client.Session.Close()
	wantResult(t, p.finish(run), `{"size":"small"}`)
	wantCalls(1)

	// A read is made again, and gets the answer to its first question.
	run = p.pause(`return tools.m.read()`)
	p.Run("approve", "--yes", "--answer", `{"size": "large"}`)
	wantResult(t, p.finish(run), `{"size":"large"}`)
	wantCalls(2)

	// A write has left, so its question ends with its process.
	wantFailure(t, p.finish(p.pause(`return tools.m.write()`)), "InterruptedError", `"outcome":"unknown"`)
	wantCalls(1)
}

// Each question ends a server, so each step of the script is a new life.
func TestAnEmbeddedServerHandsItsRunsToTheNext(t *testing.T) {
	t.Parallel()
	opts := server.Options{DataDir: t.TempDir(), Approvals: "client"}
	var run harness.Run
	var sent []string
	for life := 0; life == 0 || run.Status == runs.Paused; life++ {
		e := harness.Embed(t, opts)
		e.Spy.Handle("DELETE /orders/{id}", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.PathValue("id")) })
		if client := e.Connect(t, harness.ClientOptions{}); life == 0 {
			e.AddShop(t, "shop")
			run = client.Execute(`let all = ""; for (const id of ["a", "b", "c"]) all += await tools.shop.orders.delete({id}); return all`)
		} else {
			run = client.Call("resume", harness.Args{"runId": run.RunID, "approve": []string{run.Approvals[0].ID}})
		}
		ok(t, e.Close())
		sent = append(sent, harness.Sent(e.Spy)...)
	}
	if wantResult(t, run, `"abc"`); len(sent) != 3 {
		t.Errorf("sent %v", sent)
	}
}
