package admin

import (
	"slices"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy/internal/route"
)

// originsOf returns the origins of those arguments that are URLs.
func originsOf(urls ...string) (origins []string) {
	for _, text := range urls {
		if origin, err := outbound.ParseOrigin(text); err == nil {
			origins = union(origins, []string{origin})
		}
	}
	return origins
}

func authOrigins(auths []credentials.Auth) (origins []string) {
	for _, auth := range auths {
		origins = union(origins, originsOf(auth.TokenURL))
	}
	return origins
}

// union keeps the order in which origins first appear.
func union(lists ...[]string) (all []string) {
	for _, origin := range slices.Concat(lists...) {
		if !slices.Contains(all, origin) {
			all = append(all, origin)
		}
	}
	return all
}

func without(origins, these []string) []string {
	return slices.DeleteFunc(slices.Clone(origins), func(origin string) bool { return slices.Contains(these, origin) })
}

func leadsToAny(origin string, origins []string) bool {
	return slices.ContainsFunc(origins, func(other string) bool { return route.SameService(origin, other) })
}
