package sandbox_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dotcall/dotcall/sandbox"
)

// A generator writes scripts that note all they see in a trace, which goes with each call.
type generator struct {
	*rand.Rand
	// racy lets timers compete with calls, and the clock into the trace. No two runs of such a script agree.
	racy bool
}

func (g generator) script() string {
	var steps []string
	for range 2 + g.IntN(2) {
		steps = append(steps, "note(await "+g.promise(2)+".catch(e => e.name));")
		if g.IntN(2) == 0 { // a timer that fires among calls would be a race
			steps = append(steps, "for (let n = 0; n < made.length;) await made[n++].catch(() => {}); note(await Promise.race([sleep(1), sleep(1e6)]));")
		}
	}
	return `const trace = [], note = (value) => trace.push(value) && value;
		const sleep = (ms) => new Promise(done => setTimeout(done, ms, ms));
		const made = [], call = (tool) => made[made.length] = tools[tool](trace).then(note);
		` + strings.Join(steps, "\n") + "\nreturn trace"
}

func (g generator) promise(depth int) string {
	list := func() string {
		items := make([]string, 2+g.IntN(2))
		for i := range items {
			items[i] = g.promise(depth - 1)
		}
		return "([" + strings.Join(items, ", ") + "])"
	}
	if depth == 0 {
		leaves := []string{`call("ok")`, `call("ok")`, `call("fail")`, `call("ok").then(() => note([Math.random(), crypto.randomUUID()]))`}
		if g.racy {
			leaves = append(leaves, fmt.Sprintf("sleep(%d).then(note)", g.IntN(4)), `call("ok").then(() => note(Date.now()))`)
		}
		return leaves[g.IntN(len(leaves))]
	}
	switch g.IntN(6) {
	case 0:
		return "Promise.all" + list()
	case 1:
		return "Promise.race" + list()
	case 2:
		return "Promise.allSettled" + list() + ".then(all => all.map(one => one.status))"
	case 3:
		return "Promise.race([" + g.promise(depth-1) + ", sleep(1e6)])"
	case 4:
		return "(async () => { for (let i = 0; i < 2; i++) note(await " + g.promise(depth-1) + ") })()"
	}
	return "(async () => { try { return await " + g.promise(depth-1) + " } catch (e) { return note(e.name) } })()"
}

// A life is one run of a generated script. It takes a copy of the tape at every point where the host is involved.
type life struct {
	host
	seed  uint64
	racy  bool
	tape  *sandbox.Tape
	calls map[int]string // the arguments by Seq
	stops []stop

	mu      sync.Mutex // guards calls, stops and waiting
	waiting map[int]chan struct{}
}

type stop struct {
	piece []byte
	calls map[int]string
}

func live(t *testing.T, code string, seed uint64, racy bool, pieces ...[]byte) (l *life, result string) {
	l = &life{seed: seed, racy: racy, tape: loadTape(t, pieces...), calls: map[int]string{}, waiting: map[int]chan struct{}{}}
	value, err := shared.Run(t.Context(), sandbox.Script{Code: code, Tape: l.tape}, l)
	if err != nil {
		t.Fatalf("%s\n%v", code, err)
	}
	l.addStop()
	return l, string(value.JSON)
}

func (l *life) addStop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	piece, _, _ := l.tape.Unsaved()
	l.stops = append(l.stops, stop{piece, maps.Clone(l.calls)})
}

func (l *life) Call(_ context.Context, call *sandbox.Call) (sandbox.Value, error) {
	turn := make(chan struct{})
	l.mu.Lock()
	l.calls[call.Seq], l.waiting[call.Seq] = string(call.Args.JSON), turn
	l.mu.Unlock()
	l.addStop()
	if l.racy {
		time.Sleep(rand.N(3 * time.Millisecond))
	} else {
		call.Park() // until the call returns
		<-turn
	}
	l.addStop()
	if call.ID == "fail" {
		return sandbox.Value{}, &sandbox.Error{Name: "HttpError", Message: "no"}
	}
	return sandbox.Value{JSON: fmt.Append(nil, call.Seq)}, nil
}

// Parked answers one call, which it picks by the seed and by the calls that wait.
func (l *life) Parked() {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting := slices.Sorted(maps.Keys(l.waiting))
	seq := waiting[rand.New(rand.NewPCG(l.seed, uint64(waiting[len(waiting)-1]))).IntN(len(waiting))]
	close(l.waiting[seq])
	delete(l.waiting, seq)
}

func TestAScriptThatIsStoppedAnywhereEndsTheSame(t *testing.T) {
	for seed := range uint64(25) {
		code := generator{Rand: rand.New(rand.NewPCG(seed, 1))}.script()
		whole, want := live(t, code, seed, false)
		for i, stop := range whole.stops {
			next, got := live(t, code, seed, false, stop.piece)
			calls := maps.Clone(stop.calls)
			maps.Copy(calls, next.calls)
			if got != want || !maps.Equal(calls, whole.calls) {
				t.Fatalf("seed %d, stop %d:\n%s\n got %s\nwant %s\ncalls %v\nwant  %v", seed, i, code, got, want, calls, whole.calls)
			}
		}
		if last, _ := live(t, code, seed, false, whole.stops[len(whole.stops)-1].piece); len(last.calls) > 0 {
			t.Fatalf("seed %d: a whole tape made the calls %v", seed, last.calls)
		}
	}
}

// What follows a stop may differ, since it is a real race. Nothing before it may.
func TestAScriptWithRacesKeepsItsPast(t *testing.T) {
	for seed := range uint64(12) {
		code := generator{Rand: rand.New(rand.NewPCG(seed, 2)), racy: true}.script()
		whole, want := live(t, code, seed, true)
		for i, stop := range whole.stops {
			next, got := live(t, code, seed, true, stop.piece)
			for seq, trace := range stop.calls {
				again, made := next.calls[seq]
				if made && again != trace || !json.Valid([]byte(got)) || !strings.HasPrefix(got, strings.TrimSuffix(trace, "]")) {
					t.Fatalf("seed %d, stop %d:\n%s\ncall %d had %s, and now %s\nthe result is %s", seed, i, code, seq, trace, again, got)
				}
			}
			if i == len(whole.stops)-1 && (got != want || len(next.calls) > 0) {
				t.Fatalf("seed %d: a whole tape gave %s and the calls %v, want %s", seed, got, next.calls, want)
			}
		}
	}
}
