package sandbox

import (
	"context"
	"errors"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// ErrProgramEnded is the cause with which a call is cancelled if its [Program] ends first. The run goes on.
//
// Deprecated: for use inside dotcall only.
var ErrProgramEnded error = interrupted("the script that made this call has ended")

// programs is the parent's record of the [Program]s at work in a run. Both maps go by the Seq of a call.
type programs struct {
	running map[int]*program
	// depths holds the calls that programs have made, since each may start another.
	depths map[int]int
}

type program struct {
	label string
	// ctx is that of its calls. It is made at the first.
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// noteAnswer comes before a frame goes to the worker. It needs r.mu held.
func (r *run) noteAnswer(f wire.Frame) {
	if f.Kind != wire.Launch {
		return
	}
	if r.programs.running == nil {
		r.programs.running, r.programs.depths = map[int]*program{}, map[int]int{}
	}
	r.programs.running[f.Number] = &program{label: string(f.Part(1))}
}

// place notes which program makes a call, if any does, and returns the call's context.
func (r *run) place(ctx context.Context, call *Call, launch int) (context.Context, error) {
	if launch == 0 {
		return ctx, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.programs.running[launch]
	if p == nil {
		return nil, errors.New("a call came from a script that isn't running")
	}
	if p.ctx == nil {
		p.ctx, p.cancel = context.WithCancelCause(ctx)
	}
	call.Within, call.Depth = p.label, r.programs.depths[launch]+1
	r.programs.depths[call.Seq] = call.Depth
	return p.ctx, nil
}

// land cancels what a program that has ended left in flight.
func (r *run) land(launch int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.programs.running[launch]; p != nil && p.cancel != nil {
		p.cancel(ErrProgramEnded)
	}
	delete(r.programs.running, launch)
}
