// Package globals gives a runtime the globals that scripts expect and goja lacks.
package globals

import (
	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
)

// Install adds the globals to a fresh realm.
func Install(realm *jsvalue.Realm, console Console) {
	installConsole(realm, console)
	installSort(realm)
	realm.NewBlob = func([]byte, string, string) goja.Value { return goja.Null() }
}
