package inmemory

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const write = `return await tools.shop.orders.create({body: {n: 1}})`

func loop(n int) string {
	return fmt.Sprintf(`for (let i = 0; i < %d; i++) await tools.shop.orders.delete({id: i}); return "done"`, n)
}

// decide answers a run's pending approvals, as a person would elsewhere.
func decide(t *testing.T, srv *harness.Embedded, d runs.Decision) {
	t.Helper()
	var pending []runs.Approval
	harness.Eventually(t, "an approval waits", func() bool {
		pending, _ = srv.Runs().Pending(t.Context())
		return len(pending) > 0
	})
	if _, err := srv.Runs().Decide(t.Context(), pending, d); err != nil {
		t.Error(err)
	}
}

var approved = runs.Decision{Ruling: runs.Approved, By: "a test"}

func TestEachWriteAsksBeforeItIsSent(t *testing.T) {
	t.Parallel()
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		var srv *harness.Embedded
		var sentWhenAsked []int
		srv, client := withShop(t, server.Options{}, harness.ClientOptions{Protocol: protocol, Answer: func(context.Context, *mcp.ElicitParams) *mcp.ElicitResult {
			sentWhenAsked = append(sentWhenAsked, len(srv.Spy.Requests()))
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}
		}})
		client.Value(`const o = tools.shop.orders;
			await o.create({body: {note: "new"}}); await o.replace({id: 1, body: {}}); await o.list(); await o.update({id: 2, body: {}}); await o.delete({id: 3})`)
		harness.WantSent(t, srv.Spy, "POST /orders", "PUT /orders/1", "GET /orders", "PATCH /orders/2", "DELETE /orders/3")
		if !slices.Equal(sentWhenAsked, []int{0, 1, 3, 4}) {
			t.Errorf("at each question, %v requests had been sent", sentWhenAsked)
		}
		harness.WantWords(t, client.Questions()[0], "POST https://shop.example/orders", "shop.orders.create", `{"note":"new"}`)
	})
}

func TestWritesThatWaitTogetherAreOneQuestion(t *testing.T) {
	t.Parallel()
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		srv, client := withShop(t, server.Options{}, harness.ClientOptions{Protocol: protocol, Answer: harness.Say("accept")})
		client.Value(`await Promise.all(Array.from({length: 100}, (_, id) => tools.shop.orders.delete({id})))`)
		if questions := client.Questions(); len(questions) != 1 || len(srv.Spy.Requests()) != 100 {
			t.Fatalf("%d questions for %d writes", len(questions), len(srv.Spy.Requests()))
		}
		harness.WantWords(t, client.Questions()[0], "100 things", "100 × shop.orders.delete", "all from 0 to 99")
	})
}

func TestForTheRunSparesTheRest(t *testing.T) {
	t.Parallel()
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		srv, client := withShop(t, server.Options{}, harness.ClientOptions{Protocol: protocol, Answer: harness.Allow("run")})
		client.Value(loop(50))
		if len(client.Questions()) != 1 || len(srv.Spy.Requests()) != 50 {
			t.Fatalf("%d questions for %d writes", len(client.Questions()), len(srv.Spy.Requests()))
		}
		client.Value(`await tools.shop.orders.delete({id: 1}); ` + write)
		if len(client.Questions()) != 3 {
			t.Errorf("%d questions, but another run and another tool must each ask", len(client.Questions()))
		}
	})
}

func TestAlwaysSavesARule(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{Answer: harness.Allow("always")})
	client.Value(write)
	client.Value(write)
	rules, err := srv.Admin().Rules(t.Context())
	if want := []toolsproxy.Rule{{Pattern: "shop.orders.create", Action: toolsproxy.Allow}}; err != nil || !slices.Equal(rules, want) || len(client.Questions()) != 1 {
		t.Errorf("rules %v, %d questions, error %v", rules, len(client.Questions()), err)
	}
}

func TestADeclineThrowsAndNamesTheOtherRoad(t *testing.T) {
	t.Parallel()
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		srv, client := withShop(t, server.Options{}, harness.ClientOptions{Protocol: protocol, Answer: harness.Say("decline")})
		client.WantError(write, "DeniedError", "client declined", "--approvals pause", "dotcall approve")
		client.Want(`try { `+write+` } catch (e) { return e.name }`, `"DeniedError"`)
		harness.WantSent(t, srv.Spy)
	})
}

func TestAClientThatGivesNoAnswerPauses(t *testing.T) {
	t.Parallel()
	silent := func(ctx context.Context, _ *mcp.ElicitParams) *mcp.ElicitResult {
		<-ctx.Done()
		return &mcp.ElicitResult{Action: "accept"} // too late to count
	}
	for name, c := range map[string]struct {
		server server.Options
		client harness.ClientOptions
	}{
		"no elicitation, old": {client: harness.ClientOptions{Protocol: harness.OldProtocol}},
		"no elicitation, new": {client: harness.ClientOptions{Protocol: harness.NewProtocol}},
		"cancels, old":        {client: harness.ClientOptions{Protocol: harness.OldProtocol, Answer: harness.Say("cancel")}},
		"cancels, new":        {client: harness.ClientOptions{Protocol: harness.NewProtocol, Answer: harness.Say("cancel")}},
		"silent":              {server.Options{Limits: server.Limits{Wait: 2 * time.Second}}, harness.ClientOptions{Protocol: harness.OldProtocol, Answer: silent}},
		"--approvals pause":   {server.Options{Approvals: "pause"}, harness.Accepting()},
	} {
		t.Run(name, func(t *testing.T) {
			srv, client := withShop(t, c.server, c.client)
			run := client.Execute(write)
			if run.Status != runs.Paused || len(run.Approvals) != 1 || run.Approvals[0].URL != "https://shop.example/orders" || string(run.Approvals[0].Arguments) != `{"body":{"n":1}}` {
				t.Fatalf("got %v", run)
			}
			harness.WantWords(t, run.Next, "dotcall approve "+run.Approvals[0].ID, run.RunID)
			if self := client.Call("resume", harness.Args{"runId": run.RunID, "approve": []string{run.Approvals[0].ID}}); self.Status != runs.Paused || strings.Contains(self.String(), "--yes") {
				t.Errorf("the agent's own approval gave %v", self)
			}
			harness.WantSent(t, srv.Spy)

			decide(t, srv, approved)
			first := srv.Connect(t, c.client).Resume(run.RunID) // a run belongs to the caller, not the connection
			if again := client.Resume(run.RunID); string(first.Result) != `{"ok":true}` || again.String() != first.String() {
				t.Errorf("resume gave %v, then %v", first, again)
			}
			harness.WantSent(t, srv.Spy, "POST /orders")
		})
	}
}

func TestResumeReportsTheNextApproval(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{})
	first := client.Execute(loop(2))
	late, err := srv.Runs().Pending(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	decide(t, srv, approved)
	second := client.Resume(first.RunID)
	if second.Status != runs.Paused || second.Approvals[0].ID == first.Approvals[0].ID {
		t.Fatalf("got %v", second)
	}
	if decided, err := srv.Runs().Decide(t.Context(), late, approved); len(decided) > 0 || err != nil {
		t.Errorf("a repeated decision settled %v: %v", decided, err)
	}
	decide(t, srv, runs.Decision{Ruling: runs.Denied, By: "a test"})
	last := client.Resume(first.RunID)
	if want := `[{"tool":"shop.orders.delete","arguments":{"id":0},"outcome":"done"},{"tool":"shop.orders.delete","arguments":{"id":1},"outcome":"skipped"}]`; last.ErrorName() != "DeniedError" || harness.JSON(last.Writes) != want {
		t.Errorf("got %v", last)
	}
	harness.WantSent(t, srv.Spy, "DELETE /orders/0")
}

func TestEightRoundsThenResumeAsksAgain(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{Protocol: harness.NewProtocol, Answer: harness.Say("accept")})
	run := client.Execute(loop(11))
	if run.Status != runs.Paused || len(srv.Spy.Requests()) != 8 {
		t.Fatalf("%d writes, then %v", len(srv.Spy.Requests()), run)
	}
	if run = client.Resume(run.RunID); run.Status != runs.Completed || len(srv.Spy.Requests()) != 11 {
		t.Errorf("%d writes, then %v", len(srv.Spy.Requests()), run)
	}
}

func TestAnAnswerCountsOnce(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{Answer: harness.Say("accept"), SDK: mcp.ClientOptions{MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}}})
	call := func(state string) *mcp.CallToolResult {
		t.Helper()
		result, err := client.Session.CallTool(t.Context(), &mcp.CallToolParams{
			Name: "execute", Arguments: harness.Args{"code": loop(2)}, RequestState: state,
			InputResponses: mcp.InputResponseMap{"approval": &mcp.ElicitResult{Action: "accept"}},
		})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	first := call("") // an answer that comes before its question
	harness.WantSent(t, srv.Spy)
	if second := call(first.RequestState); !second.NeedsInput() {
		t.Fatalf("got %s", harness.JSON(second))
	}
	for _, state := range []string{first.RequestState, "made-up"} {
		if result := call(state); !result.IsError {
			t.Errorf("the state %q gave %s", state, harness.JSON(result))
		}
	}
	harness.WantSent(t, srv.Spy, "DELETE /orders/0")
}

func TestAnAnswerByAnotherRoadEndsTheQuestion(t *testing.T) {
	t.Parallel()
	var srv *harness.Embedded
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{Protocol: harness.OldProtocol, Answer: func(ctx context.Context, _ *mcp.ElicitParams) *mcp.ElicitResult {
		decide(t, srv, approved)
		<-ctx.Done()
		return &mcp.ElicitResult{Action: "cancel"}
	}})
	client.Want(write, `{"ok":true}`)
}

func TestClientModeLetsResumeApprove(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{Approvals: "client"}, harness.ClientOptions{})
	run, other := client.Execute(write), client.Execute(loop(1))
	if got := client.Call("resume", harness.Args{"runId": run.RunID, "approve": []string{other.Approvals[0].ID}}); got.Status != runs.Paused {
		t.Errorf("another run's approval gave %v", got)
	}
	if got := client.Call("resume", harness.Args{"runId": run.RunID, "approve": []string{run.Approvals[0].ID}}); got.Status != runs.Completed {
		t.Errorf("got %v", got)
	}
	harness.WantSent(t, srv.Spy, "POST /orders")
}

func TestApprovalsExpire(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{Limits: server.Limits{Approval: 300 * time.Millisecond}}, harness.ClientOptions{})
	run := client.Execute(write)
	if run = client.Resume(run.RunID); run.ErrorName() != "DeniedError" {
		t.Fatalf("got %v", run)
	}
	harness.WantWords(t, run.Error.Message, "expired")
	harness.WantSent(t, srv.Spy)
}

func TestWaitingIsNotChargedToTheRun(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{})
	run := client.Call("execute", harness.Args{"code": write, "timeoutMs": 1500})
	time.Sleep(2 * time.Second)
	decide(t, srv, approved)
	if run = client.Resume(run.RunID); run.Status != runs.Completed {
		t.Errorf("got %v", run)
	}
}

func TestWhatWasApprovedIsWhatIsSent(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.Accepting())
	client.Value(`let reads = 0;
		const args = {body: {get n() { return ++reads }, to: "a\u202eb\u009b\nPOST https://elsewhere.example", list: [1]}};
		const sending = tools.shop.orders.create(args, {query: {force: true}});
		args.body.list.push(2);
		await sending`)
	sent := srv.Spy.Requests()[0]
	if want := "{\"n\":1,\"to\":\"a\u202eb\u009b\\nPOST https://elsewhere.example\",\"list\":[1]}"; string(sent.Body) != want {
		t.Errorf("sent %s", sent.Body)
	}
	harness.WantWords(t, client.Questions()[0], `{"n":1,"to":"a\u202eb\u009b\nPOST https://elsewhere.example","list":[1]}`, sent.URL.String(), "force=true")
}

func TestALongQuestionSaysThatItIsShortened(t *testing.T) {
	t.Parallel()
	_, client := withShop(t, server.Options{}, harness.Accepting())
	client.Value(`await tools.shop.orders.create({body: {padding: "x".repeat(1e5), amount: 9999}})`)
	question := client.Questions()[0]
	if harness.WantWords(t, question, "shortened", "dotcall approve", "9999"); len(question) > 6000 {
		t.Errorf("the question has %d bytes", len(question))
	}
}

func TestALongRunAnswersRunning(t *testing.T) {
	t.Parallel()
	progress, release := make(chan string, 100), make(chan struct{})
	srv, client := withShop(t, server.Options{Limits: server.Limits{Wait: 3 * time.Second}}, harness.ClientOptions{SDK: mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { progress <- req.Params.Message },
	}})
	srv.Spy.Handle("/", func(http.ResponseWriter, *http.Request) { <-release })
	params := &mcp.CallToolParams{Name: "execute", Arguments: harness.Args{"code": `console.log("early"); await tools.shop.orders.list(); return 7`}}
	params.SetProgressToken("token")
	result, err := client.Session.CallTool(t.Context(), params)
	close(release)
	if err != nil {
		t.Fatal(err)
	}
	reply := result.StructuredContent.(map[string]any)
	harness.WantWords(t, harness.JSON(reply), `"status":"running"`, "early", "resume")
	harness.WantWords(t, <-progress, "so far")
	if run := client.Resume(reply["runId"].(string)); string(run.Result) != "7" {
		t.Errorf("got %v", run)
	}
}

func TestCancellingStopsTheScriptAndItsCall(t *testing.T) {
	t.Parallel()
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		srv, client := withShop(t, server.Options{}, harness.ClientOptions{Protocol: protocol})
		ctx, cancel := context.WithCancel(t.Context())
		srv.Spy.Handle("/", func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
		})
		if _, err := client.Try(ctx, "execute", harness.Args{"code": `for (;;) try { await tools.shop.orders.list() } catch {}`}, nil); err == nil {
			t.Fatal("the call wasn't cancelled")
		}
		harness.Eventually(t, "the run is interrupted", func() bool {
			list, _ := srv.Runs().List(t.Context(), runs.Filter{Status: runs.Interrupted})
			return len(list) == 1
		})
		harness.WantSent(t, srv.Spy, "GET /orders")
	})
}
