// Package usage counts the names of the arguments in calls that succeeded, so that signatures can prefer them.
// It holds no values, and lasts as long as the process.
package usage

import (
	"maps"
	"sync"

	"github.com/dotcall/dotcall/sources"
)

// These bound the memory, since a script chooses the names in a body.
const (
	maxTools = 2000
	maxNames = 64 // of one tool
	maxName  = 64 // bytes
)

// Counts is safe for concurrent use, and its zero value is ready.
type Counts struct {
	mu     sync.Mutex // guards byTool and the maps in it
	byTool map[string]map[string]int
}

// Note counts a call's arguments, and the fields of its body.
func (c *Counts) Note(id string, args sources.Value) {
	if len(args.Members) == 0 {
		return
	}
	body, _ := args.Get("body")
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := c.byTool[id]
	if counts == nil {
		if c.byTool == nil || len(c.byTool) == maxTools {
			c.byTool = map[string]map[string]int{}
		}
		counts = map[string]int{}
		c.byTool[id] = counts
	}
	if len(body.Members) > 0 {
		count(counts, args.Members, "body") // which may be the name of a field too
		count(counts, body.Members, "")
	} else {
		count(counts, args.Members, "")
	}
}

func count(counts map[string]int, members []sources.Member, except string) {
	for i := range min(len(members), maxNames) {
		if name := members[i].Name; name != except && len(name) <= maxName && (len(counts) < maxNames || counts[name] > 0) {
			counts[name]++
		}
	}
}

// Of returns how often each name was passed to a tool.
func (c *Counts) Of(id string) map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.byTool[id])
}
