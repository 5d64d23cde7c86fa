package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"sansheng/internal/edict"
)

func newSQLiteStore(t testing.TB) *Store {
	t.Helper()
	s, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 20)}).Read(data)
	return data
}

func requireBlob(t *testing.T, s *Store, expected []byte) {
	t.Helper()
	actual, err := s.GetBlob(t.Context(), edict.HashOf(expected))
	require.NoError(t, err)
	require.True(t, bytes.Equal(expected, actual))
	r, err := s.OpenBlob(t.Context(), edict.HashOf(expected))
	require.NoError(t, err)
	defer r.Close()
	streamed, err := io.ReadAll(r)
	require.NoError(t, err)
	require.True(t, bytes.Equal(expected, streamed))
}

var blobWriters = map[string]func(*testing.T, *Store, []byte) error{
	"batch": func(t *testing.T, s *Store, data []byte) error { return s.PutBlobs(t.Context(), data) },
	"stream": func(t *testing.T, s *Store, data []byte) error {
		hash, size, err := s.PutStream(t.Context(), iotest.HalfReader(bytes.NewReader(data)))
		if err == nil && (hash != edict.HashOf(data) || size != int64(len(data))) {
			err = fmt.Errorf("stored as %s with %d bytes", hash, size)
		}
		return err
	},
}

func TestBlobRoundTripAtPartBoundaries(t *testing.T) {
	for name, put := range blobWriters {
		t.Run(name, func(t *testing.T) {
			s := newSQLiteStore(t)
			for _, size := range []int{0, 1, blobPartBytes - 1, blobPartBytes, blobPartBytes + 1, 2 * blobPartBytes, maxBatchBytes + 1} {
				var writers errgroup.Group
				for range 3 {
					writers.Go(func() error { return put(t, s, randomBytes(size)) })
				}
				require.NoError(t, writers.Wait())
				requireBlob(t, s, randomBytes(size))
			}
		})
	}
}

// failingReaderAt fails to read at offset.
type failingReaderAt struct {
	io.ReaderAt
	offset int64
}

func (f failingReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if offset == f.offset {
		return 0, io.ErrUnexpectedEOF
	}
	return f.ReaderAt.ReadAt(p, offset)
}

func TestPartialBlobIsInvisibleUntilRewritten(t *testing.T) {
	data := randomBytes(2*blobPartBytes + 7)
	hash := edict.HashOf(data)
	for name, put := range blobWriters {
		for part := range int64(3) {
			t.Run(fmt.Sprint(name, part), func(t *testing.T) {
				s := newSQLiteStore(t)
				require.Error(t, s.putParts(t.Context(), hash, failingReaderAt{bytes.NewReader(data), part * blobPartBytes}, int64(len(data))))
				_, err := s.GetBlob(t.Context(), hash)
				require.ErrorContains(t, err, "missing")
				_, err = s.OpenBlob(t.Context(), hash)
				require.ErrorContains(t, err, "missing")

				require.NoError(t, put(t, s, data))
				requireBlob(t, s, data)
			})
		}
	}
}

func TestPutStreamDoesNotBlockWriters(t *testing.T) {
	s := newSQLiteStore(t)
	r, w := io.Pipe()
	var stream errgroup.Group
	stream.Go(func() error {
		_, _, err := s.PutStream(t.Context(), r)
		return err
	})
	_, err := w.Write(randomBytes(2 * blobPartBytes))
	require.NoError(t, err)
	require.NoError(t, s.PutBlobs(t.Context(), []byte("concurrent")))
	uploadErr := errors.New("upload interrupted")
	w.CloseWithError(uploadErr)
	require.ErrorIs(t, stream.Wait(), uploadErr)
}

func TestPutBlobsSpansTransactions(t *testing.T) {
	s := newSQLiteStore(t)
	blobs := [][]byte{nil, randomBytes(maxBatchBytes), nil}
	for i := range maxBatchBlobs + 5 {
		blobs = append(blobs, fmt.Append(nil, i))
	}
	require.NoError(t, s.PutBlobs(t.Context(), blobs...))
	for _, data := range blobs {
		requireBlob(t, s, data)
	}
}

func BenchmarkPutStream50MB(b *testing.B) {
	s, source := newSQLiteStore(b), rand.NewChaCha8([32]byte{})
	b.ReportAllocs()
	for b.Loop() {
		_, _, err := s.PutStream(b.Context(), io.LimitReader(source, 50<<20))
		require.NoError(b, err)
	}
}
