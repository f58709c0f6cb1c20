// Package state has the phases of one life of a run, and the events that move it on.
//
//	Queued ──Start──▶ Running ──Finish──▶ Ending ──Settle──▶ Ended
//	                   │   ▲                ▲  │
//	                 Park Answer     Finish │  └──Store──┐
//	                   ▼   │                │            ▼
//	                   Paused ───Leave──▶ Leaving ─Store─▶ Gone
//
// Finish and Leave apply to each of the first three phases. Any other event changes nothing,
// since events race: an answer can come before the script has parked, or after it has failed.
package state

// A Phase is where a run stands.
type Phase int

// The phases.
const (
	Queued  Phase = iota // it waits for its caller's turn at the workers
	Running              // its script works, or waits for an API or a timer
	Paused               // every call of its script waits for a person
	Leaving              // its script is being stopped, to be rebuilt later from its log; no write may start
	Ending               // its script has ended, and the reply may have to be stored before it is shown
	Ended                // its reply is final
	Gone                 // only the store knows how it stands
)

// An Event is something that happens to a run.
type Event int

// The events.
const (
	Start  Event = iota // it got its turn
	Park                // its script has nothing to do but wait for answers
	Answer              // one of its questions was settled
	Leave               // it is idle, or its process is ending
	Finish              // its script returned, failed or was stopped for good
	Settle              // its reply needn't wait for the journal any longer
	Store               // the journal has taken its last entry
)

// After returns the phase that an event leads to.
func (p Phase) After(e Event) Phase {
	switch {
	case p == Queued && e == Start, p == Paused && e == Answer:
		return Running
	case p == Running && e == Park:
		return Paused
	case p.Active() && e == Leave:
		return Leaving
	case p <= Leaving && e == Finish:
		return Ending
	case p == Ending && e == Settle:
		return Ended
	case (p == Leaving || p == Ending) && e == Store:
		return Gone
	}
	return p
}

// Active reports whether the run's script may go on in this process.
func (p Phase) Active() bool { return p < Leaving }
