package model

import "golang.org/x/sys/cpu"

var hasVectorUnit = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// addTileVectorised is [addTile] with AVX2. depth is the number of a's columns, and at least 1.
//
//go:noescape
func addTileVectorised(sum, a, b *float32, sumStride, aStride, bStride, depth int)
