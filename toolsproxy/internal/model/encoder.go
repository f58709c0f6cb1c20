package model

import (
	"math"
	"slices"
	"sync"
)

// An Encoder is a model whose weights are in memory. It is safe for concurrent use.
type Encoder struct {
	// ID is a checksum that tells this model's vectors from another's.
	ID uint32

	config     config
	vocabulary vocabulary
	tensors    *tensorFile
	// wordsAt is where the file has each token's vector. They are half of the model, and a text needs few, so they stay there.
	wordsAt             int64
	positions, segments []float32
	first               norm
	layers              []layer
	workspaces          sync.Pool
}

// A workspace has room for the steps of one text, with a row for each token.
type workspace struct {
	state, query, key, value, attended, added, inner matrix
	keysByColumn, attention                          matrix
}

func (e *Encoder) workspace(tokens int) *workspace {
	w, _ := e.workspaces.Get().(*workspace)
	if w == nil {
		w = &workspace{}
	}
	rows, width := roundUp(tokens, tileRows), e.config.Width
	for _, m := range []*matrix{&w.state, &w.query, &w.key, &w.value, &w.attended, &w.added} {
		m.reset(rows, width)
	}
	w.inner.reset(rows, e.config.InnerWidth)
	w.keysByColumn.reset(width, roundUp(tokens, tileColumns))
	w.attention.reset(rows, roundUp(tokens, tileColumns))
	return w
}

// Width is the length of a vector.
func (e *Encoder) Width() int { return e.config.Width }

// Encode gives the vector of a text's first tokens, which may be 3 to 64. It is the zero Vector if the model doesn't know the text's words.
func (e *Encoder) Encode(text string, limit int) (Vector, error) {
	tokens := e.vocabulary.tokenize(text, min(limit, maxTokens))
	if len(tokens) == 0 {
		return Vector{}, nil
	}
	w, n := e.workspace(len(tokens)), len(tokens)
	defer e.workspaces.Put(w)
	for i, token := range tokens {
		row := w.state.row(i)
		if _, err := e.tensors.readAt(row, e.wordsAt+4*int64(token)*int64(len(row)), 0); err != nil {
			return Vector{}, err
		}
		add(row, e.positions[i*len(row):])
		add(row, e.segments)
		e.first.apply(row, e.config.Epsilon)
	}
	for i := range e.layers {
		l := &e.layers[i]
		l.query.apply(w.query, w.state)
		l.key.apply(w.key, w.state)
		l.value.apply(w.value, w.state)
		w.attend(n, e.config.Heads)
		l.mix.apply(w.added, w.attended)
		w.addAndNormalise(n, l.afterAttention, e.config.Epsilon)

		l.widen.apply(w.inner, w.state)
		gelu(w.inner.data[:n*w.inner.stride])
		l.narrow.apply(w.added, w.inner)
		w.addAndNormalise(n, l.afterFeed, e.config.Epsilon)
	}
	for i := 1; i < n; i++ {
		add(w.state.row(0), w.state.row(i))
	}
	return quantize(w.state.row(0)), nil
}

// attend gives each token, in each head, a mean of the values, weighted by how its query matches their keys.
func (w *workspace) attend(tokens, heads int) {
	size, rows := w.state.columns/heads, w.state.rows
	scale := float32(1 / math.Sqrt(float64(size)))
	transpose(w.keysByColumn, w.key.part(0, tokens, 0, w.key.columns))
	clear(w.attended.data)
	for at := 0; at < w.state.columns; at += size {
		clear(w.attention.data)
		addProduct(w.attention, w.query.part(0, rows, at, size), w.keysByColumn.part(at, size, 0, w.attention.columns))
		for i := range tokens {
			softmax(w.attention.row(i)[:tokens], scale)
		}
		addProduct(w.attended.part(0, rows, at, size), w.attention.part(0, rows, 0, tokens), w.value.part(0, tokens, at, size))
	}
}

func (w *workspace) addAndNormalise(tokens int, n norm, epsilon float32) {
	for i := range tokens {
		add(w.state.row(i), w.added.row(i))
		n.apply(w.state.row(i), epsilon)
	}
}

func (d dense) apply(out, in matrix) {
	for i := range out.rows {
		copy(out.row(i), d.bias)
	}
	for at := 0; at < out.columns; at += tileColumns {
		addProduct(out.part(0, out.rows, at, tileColumns), in, matrix{d.panels[at*in.columns:], in.columns, tileColumns, tileColumns})
	}
}

func (n norm) apply(row []float32, epsilon float32) {
	var mean, variance float32
	for _, x := range row {
		mean += x
	}
	mean /= float32(len(row))
	for _, x := range row {
		variance += (x - mean) * (x - mean)
	}
	factor := float32(1 / math.Sqrt(float64(variance/float32(len(row))+epsilon)))
	for i, x := range row {
		row[i] = (x-mean)*factor*n.scale[i] + n.shift[i]
	}
}

func add(to, from []float32) {
	for i, x := range from[:len(to)] {
		to[i] += x
	}
}

func softmax(row []float32, scale float32) {
	var sum float32
	most := slices.Max(row)
	for i, x := range row {
		row[i] = float32(math.Exp(float64((x - most) * scale)))
		sum += row[i]
	}
	for i := range row {
		row[i] /= sum
	}
}

// The normal distribution is tabulated from -normalRange to normalRange, because math.Erf would take as long as all the rest.
const (
	normalRange = 8
	normalSteps = 64 // to a unit
)

var normalTable = sync.OnceValue(func() *[2*normalRange*normalSteps + 1]float32 {
	var table [2*normalRange*normalSteps + 1]float32
	for i := range table {
		table[i] = float32(1+math.Erf((float64(i)/normalSteps-normalRange)/math.Sqrt2)) / 2
	}
	return &table
})

func gelu(values []float32) {
	table := normalTable()
	for i, x := range values {
		if place := (x + normalRange) * normalSteps; place >= 0 && place < 2*normalRange*normalSteps {
			step := int(place)
			values[i] = x * (table[step] + (place-float32(step))*(table[step+1]-table[step]))
		} else {
			values[i] = max(x, 0)
		}
	}
}
