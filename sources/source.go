// Package sources defines what an API looks like to the rest of dotcall.
//
// A [Kind] knows one sort of API. It loads one, once, into a [Content] that is
// stored, and opens what was stored as a [Source] without using the network.
// A Source describes its tools and prepares calls to them. Preparing sends
// nothing, so what a person approves is the very request that then goes out.
//
// The [Catalog] holds the stored sources as immutable snapshots.
package sources

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
)

// A Kind is one sort of source, such as OpenAPI. It is safe for concurrent use.
type Kind interface {
	// Name is the kind's name in stored sources and in tools.executor.NAME.addSource.
	Name() string
	// Load reads an API's description. It fails with an [*Error] or an outbound error.
	Load(context.Context, LoadInput) (*Content, error)
	// Open is cheap: it uses no network and starts no program.
	Open(OpenInput) (Source, error)
}

// A Keeper is a [Kind] that holds sessions or processes from one call to the next.
type Keeper interface {
	// Keep lists the kind's current sources, and ends whatever is held for
	// others or for an earlier Config. At shutdown the list is empty.
	Keep([]Config)
}

// A Described [Kind] is added from a document, which says where the API is. Other kinds are added by the API's own URL.
type Described interface {
	TakesDocument() bool
}

// A Source is one opened API. It is safe for concurrent use.
type Source interface {
	// Describe gives a tool's types. It is called for every call, so it caches.
	Describe(Tool) (*Description, error)
	// Type finds the schema that a [Schema.Ref] names, or returns nil.
	Type(name string) *Schema
	// Prepare builds a call and sends nothing. The arguments are an object
	// that was checked against the tool's input schema, unless the script
	// turned that off. A failure is an ArgumentError or a SourceError.
	Prepare(tool Tool, args Value, opts Options) (*Call, error)
}

// A Relinker is a [Source] that can be copied for another [Link]. The copy shares what was read from
// the document, and nothing that came from a call. Any other PerCaller source is opened anew for each holder.
type Relinker interface {
	Relink(Link) Source
}

// Config is how a source was added. It holds no secret.
type Config struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	// Location is a URL, or the path of a file that a person named. It is
	// empty for an inline document and for a command.
	Location string `json:"location,omitempty"`
	// BaseURL is where calls go, whatever the document says.
	BaseURL string `json:"baseUrl,omitempty"`
	// Description is the owner's word on what the source is for. It takes the place of its title.
	Description string `json:"description,omitempty"`

	// Command is a local program to run, with Env and with the variables that
	// SecretEnv maps to the names of secrets.
	Command   []string          `json:"command,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	SecretEnv map[string]string `json:"secretEnv,omitempty"`
	// Dir is the absolute path of the folder that Command runs in. If it is empty, that is dotcall's own.
	Dir string `json:"cwd,omitempty"`

	Credentials credentials.Profile `json:"credentials,omitzero"`
	// PerCaller makes each call with the caller's own secrets and login. The shared ones only load the source.
	PerCaller bool `json:"perCaller,omitempty"`
	// Holder is never stored. A PerCaller source is opened once for each set of credentials,
	// with a Holder that tells them apart, and a [Keeper] must share nothing between two.
	Holder string `json:"holder,omitempty"`
	// Include and Exclude are id patterns. The core applies them.
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Reads and Writes correct which tools only read, and Writes wins. The arguments and
	// answers of a Sensitive tool stay out of the readable journal. All three are id patterns, which the core applies.
	Reads     []string `json:"reads,omitempty"`
	Writes    []string `json:"writes,omitempty"`
	Sensitive []string `json:"sensitive,omitempty"`
	// Timeout replaces the limit on one upstream call.
	Timeout time.Duration `json:"timeout,omitempty"`
	// AtOnce is how many calls to it one process has in flight, for all callers together. The default is 128.
	AtOnce int `json:"atOnce,omitempty"`
}

// A Link holds the HTTP client and the environment that a source uses.
type Link struct {
	Client *outbound.Client
	// Environ gives Config.Env and the resolved Config.SecretEnv as NAME=value.
	Environ func(context.Context) ([]string, error)
}

// LoadInput is what [Kind.Load] works from.
type LoadInput struct {
	Config Config
	Link
	// Document is the text of an inline document or local file. When it is
	// nil, the description is fetched from Config.Location.
	Document []byte
	// Stored is set when only the source's settings have changed. It is the last [Content.Document], which a kind may use in place of fetching.
	Stored []byte
	// StoredIndex is the [Content.Index] that goes with Stored.
	StoredIndex []byte
	// ReadFile is set only for a local file that a person named. It reads the files that it refers to.
	ReadFile func(path string) ([]byte, error)
	// Previous lists the tools before a refresh, so that their names can be kept.
	Previous []Tool
	// ByPerson says that a person asked for this load, and not a script.
	ByPerson bool
}

// Content is a loaded source, as it is stored.
type Content struct {
	Title string
	Tools []Tool
	// Document is one JSON value that holds all that the source needs to work
	// offline. It is the spec of a search by code.
	Document []byte
	// Index is the kind's own aid to reading Document piecemeal.
	Index []byte
	// Origins are where calls go, the main one first.
	Origins []string
	// Schemes are the ways to authenticate that the document declares, without secrets.
	Schemes  []credentials.Auth
	Skipped  []Skipped
	Warnings []string
}

// Skipped is an operation that didn't become a tool.
type Skipped struct {
	Operation string `json:"operation"`
	Reason    string `json:"reason"`
}

// OpenInput is a stored source, for [Kind.Open].
type OpenInput struct {
	Config Config
	Link
	Tools []Tool // without their Text
	// Document and Index are read from the store on demand, so that a call
	// costs only the parts that it needs.
	Document, Index *io.SectionReader
	// Reload asks for the source to be loaded again, as by a script, because
	// the upstream said that it changed. It returns at once.
	Reload func()
}

// A Tool is one operation of a source.
type Tool struct {
	// Name is the id without the namespace, such as "issues.create".
	Name string `json:"name"`
	// Aliases are set where the name was settled by a clash or kept from an earlier load. They
	// are the names that the tool may have in another store, and a deny on any of them holds.
	Aliases []string `json:"aliases,omitempty"`
	// Readable is a second name for a tool whose Name ends in a hash. Search shows it, and a script
	// may call either. It isn't stored: a kind sets it on the tools of its [OpenInput].
	Readable   string `json:"-"`
	Method     string `json:"method,omitempty"` // upper case, if the tool is an HTTP operation
	Path       string `json:"path,omitempty"`   // the document's own template
	Summary    string `json:"summary,omitempty"`
	Deprecated bool   `json:"deprecated,omitempty"`
	// ReadOnly says that the tool changes nothing, so by default it needs no approval.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Key is the kind's own way to find the operation.
	Key string `json:"key,omitempty"`
	// Digest changes when the tool's definition does.
	Digest string `json:"digest,omitempty"`
	Text   Text   `json:"text,omitzero"`
}

// Operation identifies the tool within its source, whatever it is named.
func (t Tool) Operation() string {
	if t.Method == "" {
		return t.Key
	}
	return t.Method + " " + t.Path
}

// Text is what search reads about a tool, beyond its name, path and summary.
type Text struct {
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Params      []string `json:"params,omitempty"`
	// States are what a write can set: the values of its short enums, the names of its
	// booleans, and "state" or "status" for such a field whose values aren't listed.
	States []string `json:"states,omitempty"`
}

// A Description gives a tool's types. Its users don't change it.
type Description struct {
	Text   string
	Input  *Schema // an object, with one property for each argument
	Output *Schema // nil when unknown
	// Observed is set by dotcall, and not by a source. It is the shape that answers have had.
	Observed *Schema
	// Varies says that the arguments decide the shape of an answer, so none is learnt.
	Varies bool
	// Pages says that the option {all: true} is expected to work.
	Pages bool
	// Selects says that the tool takes the option select.
	Selects bool
}

// Options are a call's second argument.
type Options struct {
	Response bool
	All      bool
	MaxItems int
	Query    []Member
	Headers  []Member
	Select   string
}

// Beside returns arguments as conditions see them beside the query and headers options. The API may or may not take
// an option for an argument, so its name stands twice. So does a query option in the body, since many servers merge the two.
func (o Options) Beside(args Value) Value {
	options := slices.DeleteFunc(slices.Concat(o.Query, o.Headers), func(m Member) bool { return m.Value.Kind == Null })
	members := slices.Concat(args.Members, options, options)
	for i, member := range members {
		if body := member.Value; member.Name == "body" && body.Kind == Object {
			members[i].Value.Members = slices.Concat(body.Members, o.Query, o.Query)
		}
	}
	return Value{Kind: Object, Members: members}
}

// A Call is a request that is ready to go.
type Call struct {
	// Method and URL say where it goes, without credentials. A local program has neither.
	Method, URL string
	// Preview shows a person the exact request, without credentials. The same arguments
	// must give the same text, since that is how an approval is matched after a restart.
	Preview func() string
	// ReadOnly is the tool's, unless the arguments make this call a write.
	ReadOnly bool
	// Action says in a few words what a call does that is not one request.
	Action string
	// NeedsPerson, if set, says why no rule and no answer to another question may allow the call.
	NeedsPerson string
	// Origins are those that such a call will reach. Approving it lets them be private addresses.
	Origins []string
	// Warnings say where the request may not be what the script meant.
	Warnings []string
	// Arguments, if set, gives the arguments as the request has them, for conditions. The default is
	// [Options.Beside] of those that Prepare got. A name whose value isn't certain stands twice.
	Arguments func() Value
	// PathArguments names those that are part of the URL's path.
	PathArguments []string
	// SetIdempotencyKey is set for a write whose API takes such a key, if the script gave none. It adds one to the request.
	SetIdempotencyKey func(key string)
	// Invoke sends it. It fails with an [*Error], or an outbound or credentials error.
	Invoke func(context.Context, Observer) (*Result, error)
}

// An Observer is the run, as a call in flight sees it.
type Observer interface {
	// Request counts one more upstream request, such as a further page,
	// against the run's limit, and fails when that is used up.
	Request() error
	// Progress passes on a word about how the call is going.
	Progress(message string)
	// Ask passes an upstream's question to the person behind the run. The
	// schema is that of an MCP form. It fails with a DeniedError if they
	// decline, and in another way, or with a nil answer, if they give none.
	Ask(ctx context.Context, message string, schema json.RawMessage) (answer json.RawMessage, err error)
}

// A LinkAsker is an [Observer] that can ask the person behind the run to open an upstream's
// http or https link. It returns nil if they agree, and fails as [Observer.Ask] does.
type LinkAsker interface {
	AskToOpen(ctx context.Context, message, link string) error
}

// A PageJudge is an [Observer] that applies conditions to each page after a call's first. Ask it before the page is sent.
type PageJudge interface {
	JudgePage(ctx context.Context, url string, arguments func() Value) error
}

// A Result is what a call resolves to.
type Result struct {
	JSON   []byte // valid JSON
	Blobs  []Blob // each takes the place of what stands at its Path
	Status int    // the last HTTP status, if there was one
	// Warnings say why the result may not be what the script takes it for.
	Warnings []string
	// Refusal is the API's reason, if it answered with a success status and a body that says no.
	// The script still gets the body, but the call counts as failed.
	Refusal string
	// Masked says that a credential in it has been masked already.
	Masked bool
}

// A Blob is bytes that are passed beside JSON.
type Blob struct {
	Path       []string // keys and indices from the root
	Type, Name string
	Data       []byte
}
