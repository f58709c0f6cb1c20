package admin_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/internal/proxytest"
)

// A store has sources and rules. A change to anything else panics, on the nil interfaces.
type store struct {
	proxytest.Store
	unused
}

type unused struct{ admin.Store }

func (*store) Lock(context.Context, string) (func(), error) { return func() {}, nil }

type noSecrets struct{ credentials.Store }

func (noSecrets) Secret(context.Context, string) (credentials.Record, bool, error) {
	return credentials.Record{}, false, nil
}

// A slowKind takes a second to load one tool.
type slowKind struct{}

func (slowKind) Name() string                                   { return "slow" }
func (slowKind) Open(sources.OpenInput) (sources.Source, error) { return nil, nil }

func (slowKind) Load(context.Context, sources.LoadInput) (*sources.Content, error) {
	time.Sleep(time.Second)
	return &sources.Content{Document: []byte("{}"), Tools: []sources.Tool{{Name: "list"}}}, nil
}

func newAdmin(t *testing.T) *admin.Admin {
	s := &store{}
	catalog := sources.NewCatalog(sources.CatalogOptions{
		Store: s, Kinds: []sources.Kind{slowKind{}}, Link: func(sources.Record) sources.Link { return sources.Link{} }, Changed: func() {},
	})
	vault, err := credentials.NewVault(credentials.Options{Store: noSecrets{}})
	if err != nil {
		t.Fatal(err)
	}
	return admin.New(admin.Options{
		Store: s, Catalog: catalog, Vault: vault, Proxy: toolsproxy.New(toolsproxy.Options{Catalog: catalog, Rules: s}),
		Client: func(sources.Config) *outbound.Client { return &outbound.Client{} },
	})
}

func shop(exclude ...string) admin.NewSource {
	return admin.NewSource{Config: sources.Config{Namespace: "shop", Location: "https://shop.example/", Exclude: exclude}}
}

func errOf[T any](_ T, err error) error { return err }

func wantDenied(t *testing.T, errs ...error) {
	t.Helper()
	for i, err := range errs {
		if err == nil || toolsproxy.Classify(err).Name != sources.DeniedError {
			t.Errorf("change %d gave %v", i, err)
		}
	}
}

func TestAnAgentChangesNothing(t *testing.T) {
	a, ctx := newAdmin(t).As(toolsproxy.Actor{Agent: new(toolsproxy.Unrestricted("agent")), Local: true}), t.Context()
	wantDenied(t,
		errOf(a.AddSource(ctx, shop())), errOf(a.PreviewSource(ctx, shop())), errOf(a.RefreshSource(ctx, "shop")), a.RemoveSource(ctx, "shop"),
		a.SetCredentials(ctx, "shop", nil), errOf(a.StartLogin(ctx, "shop", "")), errOf(a.Logout(ctx, "shop")),
		a.SetRule(ctx, toolsproxy.Rule{Pattern: "*", Action: toolsproxy.Allow}), a.RemoveRule(ctx, "*"),
		a.SetSecret(ctx, "key", credentials.Secret{Value: "value"}, nil), a.RemoveSecret(ctx, "key"), a.UnbindSecret(ctx, "key", nil),
		errOf(a.EditSource(ctx, "shop", sources.Config{}, sources.Config{})), errOf(a.ChangeCredential(ctx, "shop", admin.CredentialChange{})),
		errOf(a.CreateToken(ctx, admin.Token{Name: "ci"})), a.RevokeToken(ctx, "ci"), errOf(a.Apply(ctx, admin.Setup{}, admin.ApplyOptions{})),
	)
}

func TestOnlyALocalActorNamesWhatIsOnTheServer(t *testing.T) {
	a, ctx := newAdmin(t).As(toolsproxy.Actor{Name: "ann in the console"}), t.Context()
	file, program := sources.Config{Namespace: "a", Location: "admin_test.go"}, sources.Config{Namespace: "a", Command: []string{"true"}}
	wantDenied(t,
		errOf(a.AddSource(ctx, admin.NewSource{Config: file})), errOf(a.PreviewSource(ctx, admin.NewSource{Config: program})),
		errOf(a.Apply(ctx, admin.Setup{Sources: []sources.Config{program}}, admin.ApplyOptions{})),
		a.SetSecret(ctx, "key", credentials.Secret{File: "admin_test.go"}, nil), a.SetSecret(ctx, "key", credentials.Secret{Env: "HOME"}, nil),
		a.SetSecret(ctx, "key", credentials.Secret{Command: []string{"true"}}, nil),
	)
}

func TestARefreshNeverUndoesAChangeThatOvertookIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, ctx := newAdmin(t), t.Context()
		if _, err := a.AddSource(ctx, shop()); err != nil {
			t.Fatal(err)
		}
		added := make(chan error)
		go func() { added <- errOf(a.AddSource(ctx, shop("admin"))) }()
		time.Sleep(time.Millisecond)
		_, refreshErr := a.RefreshSource(ctx, "shop")
		entry, err := a.Source(ctx, "shop")
		if err := errors.Join(err, <-added); err != nil || refreshErr == nil || len(entry.Config.Exclude) != 1 {
			t.Errorf("the refresh gave %v, and left %+v: %v", refreshErr, entry, err)
		}
	})
}
