package postman

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// findKeys notes what stands in each place for a key, so that a copy of it elsewhere is known too.
func (c *converter) findKeys(item rawjson.Fields, outer *variables, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("its folders are nested more than %d deep", maxDepth)
	}
	f := keyFinder{c.keys, outer.with(item["variable"])}
	for _, e := range entries(item["variable"]) {
		if e.fields["type"].Text() == "secret" || e.fields["secret"].Flag() || credentials.IsCredential(e.key, "") && !f.isURL(e.value) {
			f.secretVariables[e.key] = true
			f.note(e.value)
			f.add(e.value)
		}
		f.inURL(e.value)
	}
	f.inAuth(item["auth"])
	f.inRequest(item["request"])
	for response := range item["response"].Items() {
		f.inRequest(response.Get("originalRequest"))
		f.inEntries(entries(response.Get("header")))
		f.inText(response.Get("body").Text())
		for _, cookie := range entries(response.Get("cookie")) {
			f.addIfOdd(cookie.value)
		}
	}
	for inner := range item["item"].Items() {
		if err := c.findKeys(inner.Fields(), f.variables, depth+1); err != nil {
			return err
		}
	}
	return nil
}

type keyFinder struct {
	*keys
	variables *variables
}

// isURL recognises the value of a name such as authServer, which sounds like a key's but says where a request goes.
func (f keyFinder) isURL(value string) bool {
	value = f.variables.expand(value, func(string) bool { return true })
	return strings.HasPrefix(value, "https://") || strings.HasPrefix(value, "http://")
}

// add notes a key, and the variables that it is made of.
func (f keyFinder) add(value string) {
	if f.isURL(value) {
		return
	}
	f.addText(value)
	f.variables.expand(value, func(name string) bool {
		f.secretVariables[name] = true
		f.addText(f.variables.value(name))
		return true
	})
}

// addText also notes the token in a value such as "Bearer TOKEN".
func (f keyFinder) addText(value string) {
	f.note(value)
	if _, token, hasScheme := strings.Cut(value, " "); hasScheme && !strings.Contains(token, " ") {
		f.note(token)
	}
}

// addIfOdd is for data, where a field named "key" mostly holds an ordinary word.
func (f keyFinder) addIfOdd(value string) {
	if !isWords(value) && !strings.Contains(value, "{{") && !f.isURL(value) {
		f.note(value)
	}
}

func (f keyFinder) inAuth(auth rawjson.Value) {
	for kind, raw := range auth.Members() {
		for name, value := range attributes(raw) {
			isSetting := slices.Contains([]string{"key", "addTokenTo", "tokenType", "client_authentication", "authUrl", "accessTokenUrl"}, name)
			if kind == "apikey" && name == "value" || !isSetting && credentials.IsCredential(name, "") {
				f.add(value)
			}
			f.inURL(value)
		}
	}
}

func (f keyFinder) inRequest(raw rawjson.Value) {
	request := requestFields(raw)
	f.inAuth(request["auth"])
	f.inEntries(entries(request["header"]))
	address, query := readURL(request["url"])
	f.inURL(address)
	f.inURL(request["url"].Get("raw").Text())
	f.add(request["url"].At("auth", "password").Text())
	f.inEntries(query)
	f.inEntries(entries(request["url"].Get("variable")))
	body := request["body"].Fields()
	f.inEntries(entries(body["urlencoded"]))
	f.inEntries(entries(body["formdata"]))
	f.inText(body["raw"].Text())
	f.inText(body["graphql"].Get("variables").Text())
}

func (f keyFinder) inEntries(list []entry) {
	for _, e := range list {
		if credentials.IsCredential(e.key, "") {
			f.add(e.value)
			f.add(unescape(e.value))
		}
		if strings.HasSuffix(strings.ToLower(e.key), "cookie") {
			for _, cookie := range parseQuery(strings.ReplaceAll(e.value, ";", "&")) {
				f.addIfOdd(cookie.value)
			}
		}
	}
}

var userInfo = pattern(`^(?:[^/]*://)?[^/:@]*:([^/]*)@`)

func (f keyFinder) inURL(text string) {
	if match := userInfo().FindStringSubmatch(text); match != nil {
		f.add(match[1])
	}
	if _, query, ok := strings.Cut(text, "?"); ok {
		f.inEntries(parseQuery(query))
	}
}

// inText finds the keys in JSON, XML or a form, whether or not it is well formed.
func (f keyFinder) inText(text string) {
	for _, match := range assignment().FindAllStringSubmatch(text, -1) {
		switch name, value := match[1], match[3]; {
		case strings.HasSuffix(strings.ToLower(name), "password"), strings.HasSuffix(strings.ToLower(name), "secret"):
			f.add(value)
		case credentials.IsCredential(name, ""):
			f.addIfOdd(value)
		}
	}
}
