// Package meaning tests search by meaning, mostly with a tiny model that it writes.
package meaning

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// tinyModel writes a BERT whose layer adds nothing, and which gives the words of each sense one vector.
func tinyModel(t *testing.T, senses ...string) (folder string) {
	t.Helper()
	const width, positions = 16, 64
	tokens, words := []string{"[UNK]", "[CLS]", "[SEP]"}, make([]float32, 3*width)
	for i, sense := range senses {
		for word := range strings.FieldsSeq(sense) {
			vector := make([]float32, width)
			vector[2*i], vector[2*i+1] = 1, -1
			tokens, words = append(tokens, word), append(words, vector...)
		}
	}
	header, data := harness.Args{}, []byte{}
	add := func(name string, values []float32, shape ...int) {
		start := len(data)
		data, _ = binary.Append(data, binary.LittleEndian, values)
		header[name] = harness.Args{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(data)}}
	}
	add("embeddings.word_embeddings.weight", words, len(tokens), width)
	add("embeddings.position_embeddings.weight", make([]float32, positions*width), positions, width)
	add("embeddings.token_type_embeddings.weight", make([]float32, width), 1, width)
	for _, name := range []string{"embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"} {
		add(name+".LayerNorm.weight", slices.Repeat([]float32{1}, width), width)
		add(name+".LayerNorm.bias", make([]float32, width), width)
	}
	for name := range strings.FieldsSeq("attention.self.query attention.self.key attention.self.value attention.output.dense intermediate.dense output.dense") {
		add("encoder.layer.0."+name+".weight", make([]float32, width*width), width, width)
		add("encoder.layer.0."+name+".bias", make([]float32, width), width)
	}
	folder = t.TempDir()
	text := harness.JSON(header)
	write(t, filepath.Join(folder, "model.safetensors"), string(binary.LittleEndian.AppendUint64(nil, uint64(len(text))))+text+string(data))
	write(t, filepath.Join(folder, "vocab.txt"), strings.Join(tokens, "\n")+"\n")
	write(t, filepath.Join(folder, "config.json"), harness.JSON(harness.Args{
		"model_type": "bert", "hidden_act": "gelu", "hidden_size": width, "intermediate_size": width, "num_attention_heads": 1, "num_hidden_layers": 1,
		"max_position_embeddings": positions, "type_vocab_size": 1, "vocab_size": len(tokens), "layer_norm_eps": 1e-12,
	}))
	return folder
}

// townModel knows what the lexicon doesn't.
func townModel(t *testing.T) string {
	t.Helper()
	return tinyModel(t, "forecast umbrella drizzle", "recipe lasagna", "kennel poodle")
}

// town is a document with some further operations, which make it larger and mean nothing.
func town(further int) string {
	operation := func(id, summary string) harness.Args {
		return harness.Args{"operationId": id, "tags": []string{"t"}, "summary": summary}
	}
	paths := harness.Args{
		"/forecast": harness.Args{"get": operation("forecast", "Get the weather forecast")},
		"/recipes":  harness.Args{"get": operation("recipe", "Find a recipe")},
		"/kennel":   harness.Args{"delete": operation("demolish", "Delete a kennel"), "get": operation("visit", "Get a kennel and a recipe")},
	}
	for i := range further {
		paths[fmt.Sprint("/lot", i)] = harness.Args{"get": operation(fmt.Sprint("lot", i), "Get a lot")}
	}
	return harness.JSON(harness.Args{
		"openapi": "3.0.3", "info": harness.Args{"title": "Town", "version": "1"}, "servers": []harness.Args{{"url": "https://town.example"}}, "paths": paths,
	})
}

func addTown(t *testing.T, home *harness.Home, further int) {
	t.Helper()
	home.Run("source", "add", "town", write(t, filepath.Join(t.TempDir(), "town.json"), town(further)))
}

// hits gives the names that a search of the town finds, in order.
func hits(client *harness.Client, query string) string {
	var names []string
	for _, item := range client.Search(harness.Args{"query": query}).Items {
		names = append(names, strings.TrimPrefix(item.ID, "town.t."))
	}
	return strings.Join(names, " ")
}

func wantHits(t *testing.T, client *harness.Client, query, want string) {
	t.Helper()
	if got := hits(client, query); got != want {
		t.Errorf("%q: got %q, want %q", query, got, want)
	}
}
