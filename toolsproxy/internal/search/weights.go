package search

// How strongly a word counts, by where in an operation it stands.
const (
	titleStrength       = 0.9
	pathStrength        = 0.9
	nameStrength        = 0.8
	tagStrength         = 0.65
	leadStrength        = 0.6 // the description's first sentence
	placeholderStrength = 0.55
	paramStrength       = 0.45
	proseStrength       = 0.5 // the most that the rest of the description can give
	repeatStrength      = 0.1
	textStrength        = 0.3
)

// How far another term can stand for a query's word.
const (
	sameWeight     = 0.95
	stemWeight     = 0.8
	typoWeight     = 0.8
	likeWeight     = 0.75
	hintWeight     = 0.65
	formWeight     = 0.95 // of a relative of the word's plain form
	distantWeight  = 0.7  // of a relative's relative
	prefixWeight   = 0.6
	unlistedWeight = 0.5 // of a state field whose values aren't listed
)

// How much a query's word matters, by its part in the query.
const (
	contextWeight    = 0.7 // past the first noun phrase
	verbWeight       = 0.8
	personWeight     = 0.7
	anybodyWeight    = 0.4
	askedWeight      = 0.5
	properWeight     = 0.4 // part of a name, such as a title to look for
	plainVerbWeight  = 0.15
	vagueWeight      = 0.4
	possessiveWeight = 0.4
	impliedWeight    = 0.8 // the search that a name calls for
)

// What an operation gains, as a share of its match, when the query accounts for its own words.
const (
	titleGain = 0.35
	pathGain  = 0.5
	headGain  = 0.2
	leadGain  = 0.15
)

// What is left of a score when an operation is not quite what was asked for.
const (
	otherNumber  = 0.85 // one item for a list, or the reverse
	otherWrite   = 0.72
	otherAction  = 0.5
	unaskedWrite = 0.82
	unaskedLoss  = 0.72 // a deletion
	deprecated   = 0.75
	perSegment   = 0.985
	otherSource  = 0.5
)

// How meaning joins words: see meaningOf.
const (
	literalMatch     = 1.4  // times a query's worth: nine literal queries in ten score more
	chanceSimilarity = 0.15 // which texts that have nothing in common reach
)

// leastShare of the best score is what an operation needs to count as a hit.
const leastShare = 0.2
