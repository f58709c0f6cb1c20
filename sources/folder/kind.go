// Package folder gives scripts the files of one local folder.
//
// Every path is opened through an [os.Root], so none leads out of the folder. No
// symbolic link is followed, even one that stays inside, so the path that policy
// judges and a person approves is the one that is used.
package folder

import (
	"context"
	"encoding/json"

	"github.com/dotcall/dotcall/sources"
)

// New returns the kind. dataDir gives dotcall's data folder, which no source may overlap.
//
// Deprecated: for use inside dotcall only.
func New(dataDir func() string) sources.Kind { return kind{dataDir} }

type kind struct{ dataDir func() string }

func (kind) Name() string { return "folder" }

// TakesFolder tells package admin that the location is a folder, which only a person at the machine may name.
func (kind) TakesFolder() bool { return true }

func (k kind) Load(_ context.Context, in sources.LoadInput) (*sources.Content, error) {
	root, err := openRoot(in.Config.Location, k.dataDir(), in.Config.Location)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	content := &sources.Content{Title: "Files in a local folder", Tools: listTools()}
	content.Document, err = json.Marshal(map[string]any{"tools": content.Tools})
	return content, err
}

func (k kind) Open(in sources.OpenInput) (sources.Source, error) {
	return &source{
		namespace: in.Config.Namespace, location: in.Config.Location, dataDir: k.dataDir(),
		limit: in.Client.Limits.OrDefault().Response,
	}, nil
}
