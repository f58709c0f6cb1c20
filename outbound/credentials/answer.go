package credentials

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const (
	accessToken    = "access_token"
	maxAnswerDepth = 4
)

// checkTokenPath lets a path lead only to an access token. A script could otherwise have the refresh token sent to the API.
func checkTokenPath(path string) error {
	if path != "" && path != accessToken && !strings.HasSuffix(path, "."+accessToken) {
		return errorf("oauth2's `tokenPath` ends in access_token, like authed_user.access_token, and %.80q doesn't", path)
	}
	return nil
}

// tokenObject returns the object in a token endpoint's answer that holds the token, with its own refresh token and lifetime.
// That is the one at path, or else the answer itself, or else the only one in it. If there is no token, it returns the answer.
func (v *Vault) tokenObject(answer []byte, path string, renewal bool) ([]byte, error) {
	found := map[string][]byte{}
	findTokens(answer, "", maxAnswerDepth, found)
	paths := slices.Sorted(maps.Keys(found))
	switch {
	case found[path] != nil:
		return found[path], nil
	// Slack nests a user's token at the login, but not when it is renewed.
	case len(paths) == 0, found[accessToken] != nil && (path == "" || renewal):
		return answer, nil
	case len(paths) == 1 && path == "":
		return found[paths[0]], nil
	}
	places := v.quote(strings.Join(paths, ", "), "")
	if path != "" {
		return nil, errorf("the OAuth server's answer has no token at %.80q, but has one at %s. Correct oauth2's `tokenPath`, or ask for other scopes", path, places)
	}
	return nil, errorf("the OAuth server's answer has several tokens, at %s. Name one in oauth2's `tokenPath`", places)
}

// findTokens adds each object that has an access token to found, under the token's path.
func findTokens(object []byte, prefix string, depth int, found map[string][]byte) {
	var members map[string]json.RawMessage
	if depth == 0 || json.Unmarshal(object, &members) != nil {
		return
	}
	var token string
	if json.Unmarshal(members[accessToken], &token) == nil && token != "" {
		found[prefix+accessToken] = object
	}
	for name, member := range members {
		if len(name) <= maxNameLength {
			findTokens(member, prefix+name+".", depth-1, found)
		}
	}
}
