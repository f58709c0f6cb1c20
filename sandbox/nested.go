package sandbox

import (
	"context"
	"errors"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// A run's nested scripts wait their turn, so that many at once don't use up its
// memory. Each counts as its document plus runtimeBytes, and together they may
// take one part in nestedShare of the memory limit. A larger one runs alone.
const (
	nestedShare  = 16
	runtimeBytes = 256 << 10
)

type nestedOutcome struct {
	value   Value
	failure *Error
}

// runNested runs a script in the run's own worker, and waits for its end.
func (r *run) runNested(ctx context.Context, s Script) (Value, *Error) {
	parts := [][]byte{[]byte(s.Code), s.Spec}
	if s.Check {
		parts = append(parts, []byte{wire.Checking})
	} else if len(s.Spec) == 0 {
		return Value{}, &Error{Name: "Error", Message: "a script with a Parent has no tools, so it needs a Spec"}
	}
	size := min(int64(len(s.Spec))+runtimeBytes, r.limits.Memory/nestedShare)
	if r.nestedRoom.Acquire(ctx, size) != nil {
		return Value{}, cancelled(ctx)
	}
	defer r.nestedRoom.Release(size)

	done := make(chan nestedOutcome, 1)
	r.mu.Lock()
	r.lastNested++
	r.nested[r.lastNested] = done
	r.wakeWith(wire.Frame{Kind: wire.Nest, Number: r.lastNested, Parts: parts})
	callsDone := r.callsDone
	r.mu.Unlock()
	r.worker.flush()

	select {
	case end := <-done:
		return end.value, end.failure
	case <-ctx.Done():
		return Value{}, cancelled(ctx)
	case <-callsDone:
		return Value{}, interrupted("the run that started this script has ended")
	}
}

// finishNested checks the frame that ends a nested script, and passes it to runNested.
func (r *run) finishNested(f wire.Frame) error {
	value, failure, err := r.outcome(f)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	done, ok := r.nested[f.Number]
	if !ok {
		return errors.New("a nested script ended that wasn't running")
	}
	delete(r.nested, f.Number)
	done <- nestedOutcome{value, failure}
	return nil
}
