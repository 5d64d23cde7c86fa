package app

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

func TestConcurrentProbesDoNotDetectEachOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "worker.lock")
	var detectionCount atomic.Int64
	var probes sync.WaitGroup
	for range 4 {
		probes.Go(func() {
			for range 5000 {
				if isLocked(path) {
					detectionCount.Add(1)
				}
			}
		})
	}
	probes.Wait()
	require.Zero(t, detectionCount.Load())

	worker := flock.New(path)
	defer worker.Close()
	require.NoError(t, worker.RLock())
	require.True(t, isLocked(path))
}
