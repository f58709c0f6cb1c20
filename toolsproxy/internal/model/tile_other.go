//go:build !amd64 && !arm64

package model

const hasVectorUnit = false

func addTileVectorised(_, _, _ *float32, _, _, _, _ int) { panic("unreachable") }
