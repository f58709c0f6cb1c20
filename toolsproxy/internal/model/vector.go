package model

import "math"

// A Vector is a direction, at one signed byte a dimension. The zero Vector is like no other.
type Vector struct {
	values []byte
	scale  float32 // makes its length 1
}

func quantize(values []float32) Vector {
	var most float32
	for _, x := range values {
		most = max(most, x, -x)
	}
	if most == 0 || math.IsNaN(float64(most)) || math.IsInf(float64(most), 0) {
		return Vector{}
	}
	data := make([]byte, len(values))
	for i, x := range values {
		data[i] = byte(int8(math.Round(float64(x / most * math.MaxInt8))))
	}
	return VectorOf(data)
}

// VectorOf is the reverse of [Vector.Bytes]. It keeps data.
func VectorOf(data []byte) Vector {
	if square := dot(data, data); square > 0 {
		return Vector{data, float32(1 / math.Sqrt(float64(square)))}
	}
	return Vector{}
}

// Bytes gives the vector as it is stored. It is empty for the zero Vector.
func (v Vector) Bytes() []byte { return v.values }

// Similarity is the cosine of the angle between two vectors of one encoder.
func (v Vector) Similarity(other Vector) float32 {
	if len(v.values) != len(other.values) {
		return 0
	}
	return float32(dot(v.values, other.values)) * v.scale * other.scale
}

func dot(a, b []byte) (sum int32) {
	b = b[:len(a)]
	for i, x := range a {
		sum += int32(int8(x)) * int32(int8(b[i]))
	}
	return sum
}
