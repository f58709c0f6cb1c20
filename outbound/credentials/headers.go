package credentials

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
)

const (
	headersRecord = "vault:headers" // only a name for the seal: they are stored with their source
	maxHeaders    = 64
)

// Seal checks and seals a source's fixed headers, for those origins only. With no headers it returns nil.
func (v *Vault) Seal(ctx context.Context, headers map[string]string, origins []string) (*Headers, error) {
	if len(headers) == 0 {
		return nil, nil
	}
	values, err := tidyHeaders(headers)
	if err != nil {
		return nil, err
	}
	if origins, err = parseOrigins(origins); err != nil {
		return nil, err
	}
	sealed, err := v.seal(ctx, headersRecord, values, origins)
	if err != nil {
		return nil, err
	}
	return &Headers{Names: slices.Sorted(maps.Keys(values)), Sealed: sealed, Origins: origins}, nil
}

// ChangeHeaders returns headers with some set, or removed by an empty value, for their own origins and some more.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) ChangeHeaders(ctx context.Context, h *Headers, changes map[string]string, origins []string) (_ *Headers, err error) {
	values := map[string]string{}
	if h != nil {
		if values, err = v.openHeaders(ctx, h); err != nil {
			return nil, err
		}
		origins = union(origins, h.Origins)
	}
	for name, value := range changes {
		values[http.CanonicalHeaderKey(name)] = value
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return v.Seal(ctx, values, origins)
}

// Rebind returns the same headers, for these origins in place of their own.
func (v *Vault) Rebind(ctx context.Context, h *Headers, origins []string) (*Headers, error) {
	if h == nil {
		return nil, nil
	}
	values, err := v.openHeaders(ctx, h)
	if err != nil {
		return nil, err
	}
	return v.Seal(ctx, values, origins)
}

// Offered holds the header values that one script wrote out, before anyone
// approved them. They are kept out of the vault's masking, or a script could
// blank any text for everyone by offering it as a header. The zero value is ready.
//
// Deprecated: for use inside dotcall only.
type Offered struct{ known knownValues }

// Add notes the values that are worth masking. Only the latest mebibyte of them is kept.
func (o *Offered) Add(headers map[string]string) {
	o.known.add(sealedValues, headerSecrets(headers)...)
}

// Mask is [Vault.Mask] for these values.
func (o *Offered) Mask(text []byte) []byte { return o.known.mask(text) }

// MaskJSON is [Vault.MaskJSON] for these values.
func (o *Offered) MaskJSON(json []byte) []byte { return o.known.maskJSON(json) }

func (v *Vault) openHeaders(ctx context.Context, h *Headers) (values map[string]string, err error) {
	err = v.unseal(ctx, Record{Name: headersRecord, Sealed: h.Sealed, Origins: h.Origins}, &values)
	if errors.Is(err, errDamaged) {
		return nil, errorf("the source's headers can't be used: %v. Add the source again with its headers", err)
	}
	return values, err
}

func tidyHeaders(headers map[string]string) (map[string]string, error) {
	if len(headers) > maxHeaders {
		return nil, errorf("a source can have at most %d headers", maxHeaders)
	}
	values, size := map[string]string{}, 0
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if err := checkHeaderName(name); err != nil {
			return nil, err
		}
		value := strings.Trim(headers[name], " \t")
		name = http.CanonicalHeaderKey(name)
		if _, twice := values[name]; twice {
			return nil, errorf("the header %s is given twice. Keep one", name)
		}
		if size += len(name) + len(value); size > maxValueSize {
			return nil, errorf("the headers are %v", errTooLarge)
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, errorf("the value of the header %s has a line break or control character. Remove it", name)
		}
		if !utf8.ValidString(value) {
			return nil, errorf("the value of the header %s is not UTF-8 text. Give it as UTF-8, or encode it as the API expects", name)
		}
		values[name] = value
	}
	return values, nil
}

// checkHeaderName refuses headers that would make a request something other than what was approved.
func checkHeaderName(name string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errorf("a header's name is letters, digits and dashes, with no colon or space. Give the name and the value apart")
	}
	// Some servers read an underscore as a dash.
	switch strings.ReplaceAll(strings.ToLower(name), "_", "-") {
	case "host", "x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url":
		return errorf("the header %s would change where a request goes or what it does. Leave it out", name)
	case "content-length", "transfer-encoding", "connection", "upgrade", "te", "trailer", "proxy-authorization", "proxy-connection", "accept-encoding":
		return errorf("dotcall sets the header %s itself. Leave it out", name)
	}
	return nil
}
