// Package oidctest runs npm's oidc-provider on loopback.
package oidctest

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

//go:embed provider.mjs
var program string

// Settings are those of the provider.
type Settings struct {
	Clients            []Client `json:"clients"`
	AccessTokenSeconds int      `json:"accessTokenSeconds"`
}

// A Client is one that is registered, in the terms of RFC 7591.
type Client struct {
	ID           string   `json:"client_id"`
	Secret       string   `json:"client_secret"`
	RedirectURIs []string `json:"redirect_uris"`
	GrantTypes   []string `json:"grant_types,omitempty"`
}

// Start returns the issuer's URL. It skips the test if the package isn't installed.
func Start(t testing.TB, settings Settings) string {
	t.Helper()
	modules := os.Getenv("DOTCALL_TEST_NODE_MODULES")
	if _, err := os.Stat(filepath.Join(modules, "oidc-provider")); modules == "" || err != nil {
		t.Skip("DOTCALL_TEST_NODE_MODULES doesn't name a node_modules folder with oidc-provider")
	}
	var output harness.Buffer
	cmd := exec.CommandContext(t.Context(), "node", "--input-type=module", "--eval", program, modules, harness.JSON(settings))
	cmd.Stdout, cmd.Stderr = &output, &output
	_, err := cmd.StdinPipe() // it ends with this process, even if that is killed
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // the test's end has killed it
			t.Log(output.String())
		}
	})
	var match []string
	harness.Eventually(t, "the provider listens", func() bool {
		match = regexp.MustCompile(`listening (\S+)\n`).FindStringSubmatch(output.String())
		return match != nil
	})
	return match[1]
}
