// Package model turns a text into a vector, such that texts which mean the same get vectors that point the same way.
//
// It runs a small BERT sentence encoder, such as all-MiniLM-L6-v2, from a folder
// with the three files that such a model is published with. A text's vector is the
// mean of the last layer's output over the text's tokens.
package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxTokens   = 64
	maxTextFile = 8 << 20
	maxSize     = 1 << 13 // of any dimension, and far above what answers a query in time
	maxLayers   = 24
)

// A config is what the encoder needs of config.json.
type config struct {
	Type       string  `json:"model_type"`
	Activation string  `json:"hidden_act"`
	Width      int     `json:"hidden_size"`
	InnerWidth int     `json:"intermediate_size"`
	Heads      int     `json:"num_attention_heads"`
	Layers     int     `json:"num_hidden_layers"`
	Positions  int     `json:"max_position_embeddings"`
	Segments   int     `json:"type_vocab_size"`
	Vocabulary int     `json:"vocab_size"`
	Epsilon    float32 `json:"layer_norm_eps"`
}

func (c config) check() error {
	inRange := func(n, least, most int) bool { return least <= n && n <= most }
	switch {
	case c.Type != "bert" || c.Activation != "gelu":
		return fmt.Errorf(`its model_type is %q and its hidden_act %q, and only "bert" with "gelu" can be run`, c.Type, c.Activation)
	case !inRange(c.Width, 1, maxSize) || !inRange(c.InnerWidth, 1, maxSize) || !inRange(c.Heads, 1, maxSize) ||
		!inRange(c.Layers, 1, maxLayers) || !inRange(c.Positions, maxTokens, maxSize) || !inRange(c.Segments, 1, maxSize) ||
		!inRange(c.Vocabulary, 1, maxTextFile) || c.Epsilon <= 0:
		return errors.New("a size is missing or out of range")
	case c.Width%(c.Heads*tileColumns) != 0 || c.InnerWidth%tileColumns != 0:
		return fmt.Errorf("the sizes of its heads and its layers must be multiples of %d", tileColumns)
	}
	return nil
}

// A Model is a folder that has been checked, and whose weights are read on first use.
type Model struct {
	tensors *tensorFile
	load    func() (*Encoder, error)
}

// Open checks that a folder holds a model that can be run.
func Open(folder string) (*Model, error) {
	var c config
	text, err := readText(filepath.Join(folder, "config.json"))
	if err != nil {
		return nil, err
	}
	if err = json.Unmarshal(text, &c); err == nil {
		err = c.check()
	}
	if err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	if text, err = readText(filepath.Join(folder, "vocab.txt")); err != nil {
		return nil, err
	}
	if err := checkVocabulary(text, c.Vocabulary); err != nil {
		return nil, fmt.Errorf("vocab.txt: %w", err)
	}
	tensors, err := openTensors(filepath.Join(folder, "model.safetensors"))
	if err != nil {
		return nil, err
	}
	e := &Encoder{config: c, tensors: tensors}
	parts, err := e.findParts()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("model.safetensors: %w", err), tensors.Close())
	}
	return &Model{tensors: tensors, load: sync.OnceValues(func() (*Encoder, error) {
		e.vocabulary, e.ID = newVocabulary(text), crc32.ChecksumIEEE(text)
		return e, e.read(parts)
	})}, nil
}

// Encoder reads the weights, the first time.
func (m *Model) Encoder() (*Encoder, error) { return m.load() }

// Close closes the file of weights, after which the encoder fails.
func (m *Model) Close() error { return m.tensors.Close() }

// openFile refuses a pipe or a device, on which a read could wait for ever.
func openFile(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a plain file", filepath.Base(path))
	}
	file, err = os.Open(path)
	return file, info.Size(), err
}

func readText(path string) ([]byte, error) {
	file, size, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > maxTextFile {
		return nil, fmt.Errorf("%s is over %d MiB", filepath.Base(path), maxTextFile>>20)
	}
	return io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
}
