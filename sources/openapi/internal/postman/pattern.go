package postman

import (
	"regexp"
	"sync"
)

// pattern compiles on first use. This package has enough of them to delay the start of every process.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
