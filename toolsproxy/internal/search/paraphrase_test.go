package search_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/toolsproxy/internal/search"
)

func TestParaphrases(t *testing.T) {
	indexes := []*search.Index{search.NewIndex("lab", "", toolsIn(`
robots.list     GET    /robots                List robots
robots.create   POST   /robots                Create a robot
robots.update   PATCH  /robots/{id}           Update a robot
robots.delete   DELETE /robots/{id}           Delete a robot
robots.count    GET    /robots/count          Count robots
robots.a        POST   /robots/{id}/a         Power on a robot
robots.b        POST   /robots/{id}/b         Power off a robot
robots.resize   POST   /robots/{id}/resize    Resize a robot
robots.follow   POST   /robots/{id}/follow    Follow a robot
robots.unfollow POST   /robots/{id}/unfollow  Unfollow a robot
tasks.create    POST   /tasks                 Create a task
tasks.retry     POST   /tasks/{id}/retry      Retry a task
tasks.watchers  POST   /tasks/{id}/watchers   Add a watcher
users.logout    POST   /users/{id}/logout     End all sessions
orders.list     GET    /orders                List orders
tokens.get      GET    /tokens/{id}           Get a token
secrets.get     GET    /secrets/{id}          Get a secret
tokens.create   POST   /tokens                Create a token
orders.search   GET    /search/orders         Search orders
users.search    GET    /search/users          Search users
photos.a        POST   /photos/a              This endpoint lets you upload a photo.
users.badges    GET    /users/{id}/badges     List badges
photos.b        POST   /photos/b              Use this method to delete a photo.`))}
	for _, c := range []struct{ kind, text, want string }{
		{"a particle in a title", "power off a robot", "robots.b"},
		{"a particle in a title", "power on a robot", "robots.a"},
		{"a particle apart from its verb", "switch a robot off", "robots.b"},
		{"a linker as a particle", "switch a robot on", "robots.a"},
		{"a particle after a pronoun", "sign someone out", "users.logout"},
		{"a particle that changes the action", "tear a robot down", "robots.delete"},
		{"again", "run a task again", "tasks.retry"},
		{"stop and a verb", "stop following a robot", "robots.unfollow"},
		{"a state", "make a robot private", "robots.update"},
		{"a comparative", "make a robot bigger", "robots.resize"},
		{"a synonym of the verb", "subscribe to it", "robots.follow"},
		{"one who does the verb", "watch a task", "tasks.watchers"},
		{"an irregular form", "list what was bought", "orders.list"},
		{"a question of number", "how many robots are there", "robots.count"},
		{"a relative's relative", "show a passphrase", "secrets.get"},
		{"the kind of a name", "who placed the order Zebra", "orders.search"},
		{"a name that does something", "what was signed by Ada Byron", "users.search"},
		{"a command with a name", "list the badges of the user Zebra", "users.badges"},
		{"getting a new one", "get a new token", "tokens.create"},
		{"a preamble in the query", "let me see the robots", "robots.list"},
		{"a preamble in a summary", "erase a picture", "photos.b"},
	} {
		if ids, _ := find(indexes, search.Query{Text: c.text, Limit: 3}); len(ids) == 0 || ids[0] != "lab."+c.want {
			t.Errorf("%s, %q: got %v, want %s first", c.kind, c.text, ids, c.want)
		}
	}
}

// The lexicon's reader passes over a line that it doesn't know, so a slip would go unseen.
func TestLexiconIsWellFormed(t *testing.T) {
	const entry = `( [a-z0-9]+(_[a-z0-9]+)?)`
	wellFormed := regexp.MustCompile(`^(|#.*|(mean|hint)` + entry + `+ >` + entry + `+|(same|like|form|state)` + entry + `{2,}` +
		`|role (filler|determiner|linker|particle|anybody|question|vague|possessive)` + entry + `+` +
		`|(plain|verb) (get|list|search|read|find|create|update|delete|put|send|change|end|act)` + entry + `+)$`)
	names, _ := filepath.Glob("lexicon/*.txt")
	if len(names) == 0 {
		t.Fatal("found no lexicon")
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if !wellFormed.MatchString(strings.TrimSpace(line)) {
				t.Errorf("%s: %q", name, line)
			}
		}
	}
}
