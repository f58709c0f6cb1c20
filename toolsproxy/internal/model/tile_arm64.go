package model

const hasVectorUnit = true

// addTileVectorised is [addTile] with NEON. depth is the number of a's columns, and at least 1.
//
//go:noescape
func addTileVectorised(sum, a, b *float32, sumStride, aStride, bStride, depth int)
