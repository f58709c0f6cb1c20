package server

import (
	"runtime/debug"
	"strings"
	"sync"
)

// version is set by the linker in a release build.
var version string

// Version returns dotcall's version, or "devel" for a build that has none.
func Version() string { return builtVersion() }

var builtVersion = sync.OnceValue(func() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/dotcall/dotcall" && strings.HasPrefix(module.Version, "v") {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return "devel"
})
