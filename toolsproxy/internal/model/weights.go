package model

import (
	"fmt"
	"slices"
)

// A layer is one block of the encoder.
type layer struct {
	query, key, value, mix dense
	afterAttention         norm
	widen, narrow          dense
	afterFeed              norm
}

// A dense multiplies by a matrix and adds a bias.
type dense struct {
	// panels has the weights of tileColumns outputs at a time, by input, which is the order in which they are used.
	panels, bias []float32
}

// A norm is a layer normalisation.
type norm struct{ scale, shift []float32 }

// A part is a tensor of the file, and the field that it is read into.
type part struct {
	name   string
	shape  []int
	into   *[]float32
	packed bool
	offset int64
}

// findParts checks every tensor, and reads none.
func (e *Encoder) findParts() (parts []part, err error) {
	width := e.config.Width
	add := func(into *[]float32, name string, shape ...int) {
		parts = append(parts, part{name: name, shape: shape, into: into})
	}
	addNorm := func(n *norm, name string) {
		add(&n.scale, name+".LayerNorm.weight", width)
		add(&n.shift, name+".LayerNorm.bias", width)
	}
	addDense := func(d *dense, name string, outputs, inputs int) {
		parts = append(parts, part{name: name + ".weight", shape: []int{outputs, inputs}, into: &d.panels, packed: true})
		add(&d.bias, name+".bias", outputs)
	}
	add(&e.positions, "embeddings.position_embeddings.weight", e.config.Positions, width)
	add(&e.segments, "embeddings.token_type_embeddings.weight", e.config.Segments, width)
	addNorm(&e.first, "embeddings")
	e.layers = make([]layer, e.config.Layers)
	for i := range e.layers {
		l, name := &e.layers[i], fmt.Sprint("encoder.layer.", i)
		addDense(&l.query, name+".attention.self.query", width, width)
		addDense(&l.key, name+".attention.self.key", width, width)
		addDense(&l.value, name+".attention.self.value", width, width)
		addDense(&l.mix, name+".attention.output.dense", width, width)
		addNorm(&l.afterAttention, name+".attention.output")
		addDense(&l.widen, name+".intermediate.dense", e.config.InnerWidth, width)
		addDense(&l.narrow, name+".output.dense", width, e.config.InnerWidth)
		addNorm(&l.afterFeed, name+".output")
	}
	for i, p := range parts {
		if parts[i].offset, err = e.tensors.find(p.name, p.shape...); err != nil {
			return nil, err
		}
	}
	e.wordsAt, err = e.tensors.find("embeddings.word_embeddings.weight", e.config.Vocabulary, width)
	return parts, err
}

func (e *Encoder) read(parts []part) (err error) {
	for _, p := range parts {
		length := 1
		for _, n := range p.shape {
			length *= n
		}
		*p.into = make([]float32, length)
		if e.ID, err = e.tensors.readAt(*p.into, p.offset, e.ID); err != nil {
			return err
		}
		if p.packed {
			pack(*p.into, p.shape[1])
		}
	}
	return nil
}

// pack turns weights that are listed by output into the panels of a [dense].
func pack(weights []float32, inputs int) {
	rows := make([]float32, tileColumns*inputs)
	for panel := range slices.Chunk(weights, len(rows)) {
		copy(rows, panel)
		transpose(matrix{panel, inputs, tileColumns, tileColumns}, matrix{rows, tileColumns, inputs, inputs})
	}
}
