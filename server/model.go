package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// openModel fails for a model that was named. A damaged one in the data folder mustn't stop every command.
func (s *Server) openModel() error {
	folder := s.opts.Model
	if folder == "" {
		folder = filepath.Join(s.opts.DataDir, "model")
		if _, err := os.Stat(folder); err != nil {
			return nil //nolint:nilerr // a model is optional
		}
	}
	stop, err := s.proxy.UseModel(folder, filepath.Join(s.opts.DataDir, "vectors"), s.opts.Logger)
	switch {
	case err == nil:
		s.onClose(stop)
	case s.opts.Model != "":
		return fmt.Errorf("%w. Name a folder with a BERT model's config.json, vocab.txt and model.safetensors, such as `dotcall model pull` makes", err)
	default:
		s.opts.Logger.Warn("searches go by words alone: run `dotcall model pull` again", "error", err)
	}
	return nil
}

func (s *Server) indexByMeaning(ctx context.Context) {
	_ = s.proxy.IndexByMeaning(ctx) // the model's failures are logged, and a search starts whatever this didn't
}
