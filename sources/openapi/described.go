package openapi

// TakesDocument makes the kind [sources.Described]: a script adds it by spec, not by url.
func (kind) TakesDocument() bool { return true }
