// Package disk asks the system about a folder: its free space, whether it is on
// a network, and who holds locks in it. Where a system doesn't tell, the answer is "nothing wrong".
package disk

import "math"

// Unlimited is the room where no limit is known.
const Unlimited = math.MaxInt64

// A Holder is another process that has a file locked for writing.
type Holder struct {
	PID  int
	Name string
	// Stopped says that a signal or a debugger has suspended it.
	Stopped bool
}
