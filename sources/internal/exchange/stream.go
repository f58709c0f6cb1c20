package exchange

import (
	"bytes"
	"slices"
)

const eventStream = "text/event-stream"

func isStream(mediaType string) bool {
	switch mediaType {
	case eventStream, "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonl",
		"application/jsonlines", "application/x-jsonlines", "application/json-seq", "application/stream+json":
		return true
	}
	return false
}

// decodeStream gives a finished stream as an array. One that was cut gets
// another shape, so that no script can take it for the whole.
func decodeStream(mediaType string, text []byte, partial bool) []byte {
	var items []byte
	switch mediaType {
	case eventStream:
		items = array(events(text, partial))
	case "application/json-seq":
		items = array(records(bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\n"), []byte(" ")), []byte("\x1e"), []byte("\n")), partial))
	default:
		items = array(records(text, partial))
	}
	if !partial {
		return items
	}
	return slices.Concat([]byte(`{"partial":true,"reason":"the stream was still open at the time limit","items":`), items, []byte("}"))
}

func array(items [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

func jsonOrString(text []byte) []byte {
	if isValid(text) {
		return text
	}
	return quote(text)
}

// records reads one value a line. It drops a last line that the cut may have shortened.
func records(text []byte, partial bool) (items [][]byte) {
	for line := range bytes.Lines(text) {
		whole := !partial || bytes.HasSuffix(line, []byte("\n")) || isContainer(line)
		if line = bytes.TrimSpace(line); whole && len(line) > 0 {
			items = append(items, jsonOrString(line))
		}
	}
	return items
}

// events reads server-sent events as {event?, id?, data}.
func events(text []byte, partial bool) (items [][]byte) {
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	blocks := bytes.Split(text, []byte("\n\n"))
	if partial {
		blocks = blocks[:len(blocks)-1]
	}
	for _, block := range blocks {
		if item := event(block); item != nil {
			items = append(items, item)
		}
	}
	return items
}

func event(block []byte) []byte {
	var name, id []byte
	var data [][]byte
	for line := range bytes.SplitSeq(block, []byte("\n")) {
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(field) {
		case "event":
			name = slices.Concat([]byte(`"event":`), quote(value), []byte(","))
		case "id":
			id = slices.Concat([]byte(`"id":`), quote(value), []byte(","))
		case "data":
			data = append(data, value)
		}
	}
	if data == nil {
		return nil
	}
	return slices.Concat([]byte("{"), name, id, []byte(`"data":`), jsonOrString(bytes.Join(data, []byte("\n"))), []byte("}"))
}
