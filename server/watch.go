package server

import (
	"context"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
)

// startServing does what only a long-lived process needs.
func (s *Server) startServing() {
	s.pool.Warm()
	s.inBackground(s.watchSources)
	s.inBackground(s.indexByMeaning)
}

// startScheduling does what only a process that serves HTTP does.
func (s *Server) startScheduling() {
	s.scheduler.Store(new(s.inBackground(s.admin.RunSchedules)))
}

// inBackground runs work until the server is closed, or stop is called.
func (s *Server) inBackground(work func(context.Context)) (stop context.CancelFunc) {
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	s.onClose(func() error {
		stop()
		<-done
		return nil
	})
	return stop
}

// watchSources tells clients when the sources in the tool list have changed, in whichever process.
func (s *Server) watchSources(ctx context.Context) {
	var last []toolsproxy.SourceInfo
	for {
		changed := s.store.Changed()
		if now, err := s.proxy.Sources(ctx, LocalCaller()); err == nil {
			if last != nil && !slices.Equal(last, now) {
				s.mcp.SourcesChanged()
			}
			last = now
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(time.Second):
		}
	}
}
