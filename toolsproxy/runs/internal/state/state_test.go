package state

import "testing"

func TestOnlyTheDrawnTransitionsChangeAPhase(t *testing.T) {
	drawn := map[Phase]map[Event]Phase{
		Queued:  {Start: Running, Leave: Leaving, Finish: Ending},
		Running: {Park: Paused, Leave: Leaving, Finish: Ending},
		Paused:  {Answer: Running, Leave: Leaving, Finish: Ending},
		Leaving: {Finish: Ending, Store: Gone},
		Ending:  {Settle: Ended, Store: Gone},
	}
	for phase := Queued; phase <= Gone; phase++ {
		for event := Start; event <= Store; event++ {
			want, moves := drawn[phase][event]
			if !moves {
				want = phase
			}
			if got := phase.After(event); got != want {
				t.Errorf("phase %d after event %d is %d, want %d", phase, event, got, want)
			}
		}
	}
}
