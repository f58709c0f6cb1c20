package model

import "golang.org/x/sys/cpu"

var (
	hasVectorUnit = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	hasAVX512     = cpu.X86.HasAVX512F
)

// addTileVectorised is [addTile] in assembly. depth is the number of a's columns, and at least 1.
func addTileVectorised(sum, a, b *float32, sumStride, aStride, bStride, depth int) {
	if hasAVX512 {
		addTileAVX512(sum, a, b, sumStride, aStride, bStride, depth)
	} else {
		addTileAVX2(sum, a, b, sumStride, aStride, bStride, depth)
	}
}

//go:noescape
func addTileAVX2(sum, a, b *float32, sumStride, aStride, bStride, depth int)

//go:noescape
func addTileAVX512(sum, a, b *float32, sumStride, aStride, bStride, depth int)
