package openapi

import (
	"github.com/dotcall/dotcall/sources/internal/states"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
)

// statesOf reads the body's first media type, since the others mostly repeat it, and the parameters.
func statesOf(view *document.View, route spec.Route, params []spec.Declared) []string {
	if isSafeMethod(route.Method) {
		return nil
	}
	finder := states.Finder{Follow: view.Target}
	for _, media := range view.Target(route.Fields["requestBody"]).Get("content").Members() {
		finder.Read("", media.Get("schema"))
		break
	}
	for _, p := range params {
		if choices := p.Fields["enum"].Texts(); len(choices) <= states.MaxChoices { // Swagger 2.0 has no schema around them
			finder.Add(choices...)
		}
		finder.Read(p.Name, p.Fields["schema"])
	}
	return finder.States
}
