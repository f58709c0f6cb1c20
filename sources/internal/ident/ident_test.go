package ident_test

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/sources/internal/ident"
)

func TestNames(t *testing.T) {
	for _, c := range [][4]string{
		{"getURLInfo", "getURLInfo", "GetURLInfo", "get url info"},
		{"GET_USER", "getUser", "GetUser", "get user"},
		{"IDsFor-me", "idsForMe", "IDsForMe", "ids for me"},
		{"2fa", "_2fa", "_2fa", "2fa"},
		{"toJSON", "toJSON_", "ToJSON", "to json"},
		{"file", "file", "File_", "file"},
		{"用户 列表", "用户列表", "用户列表", "用户 列表"},
		{"✅ -", "", "", ""},
	} {
		if got := [4]string{c[0], ident.Camel(c[0]), ident.Pascal(c[0]), strings.Join(ident.Words(c[0]), " ")}; got != c {
			t.Errorf("got %q, want %q", got, c)
		}
	}
}

func TestClaim(t *testing.T) {
	names := ident.Set{}
	if got := [3]string{names.Claim("a2"), names.Claim("a"), names.Claim("a")}; got != [3]string{"a2", "a", "a3"} {
		t.Errorf("got %q", got)
	}
}
