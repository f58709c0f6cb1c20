package mcp

import "strings"

// inheritedEnv returns the few of our own variables that a local server gets on a system.
func inheritedEnv(system string, lookup func(name string) (string, bool)) []string {
	names := []string{"PATH", "HOME"}
	if system == "windows" {
		// Servers are written against the TypeScript SDK, which passes all of these but the last two.
		names = append(names, "APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
			"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE", "COMSPEC", "PATHEXT")
	}
	env := []string{} // nil would pass on everything
	for _, name := range names {
		if value, ok := lookup(name); ok && !strings.HasPrefix(value, "()") { // an old bash would run that as a function
			env = append(env, name+"="+value)
		}
	}
	return env
}
