package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"sansheng/internal/edict"
)

// A blob is stored in parts, and exists once its part 0 does. That part is committed last, so a crash leaves only parts that
// are invisible to readers and that the next attempt completes.
const (
	blobPartBytes = 1 << 20
	insertPartSQL = `INSERT INTO blobs (hash, part, data) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
)

// Limits on one transaction of blobs, during which every other writer waits.
const (
	maxBatchBytes = 4 << 20
	maxBatchBlobs = 1000
)

// PutBlobs saves each blob under its [edict.HashOf]. Several blobs share a transaction, and after a failure each is either
// complete or absent.
func (s *Store) PutBlobs(ctx context.Context, blobs ...[]byte) error {
	for len(blobs) > 0 {
		count, size := 1, len(blobs[0])
		for count < min(len(blobs), maxBatchBlobs) && size+len(blobs[count]) <= maxBatchBytes {
			size += len(blobs[count])
			count++
		}
		var err error
		if size > maxBatchBytes {
			err = s.putParts(ctx, edict.HashOf(blobs[0]), bytes.NewReader(blobs[0]), int64(size))
		} else {
			var added []edict.Hash
			err = s.write(ctx, func(t *tx) { added = t.putBlobs(blobs[:count]) })
			if err == nil {
				addToStaging(ctx, added...)
			}
		}
		if err != nil {
			return err
		}
		blobs = blobs[count:]
	}
	return nil
}

// putBlobs returns the hashes that were not in the store.
func (t *tx) putBlobs(blobs [][]byte) (added []edict.Hash) {
	byHash := make(map[edict.Hash][]byte, len(blobs))
	for _, data := range blobs {
		if data == nil {
			data = []byte{} // nil would be NULL
		}
		byHash[edict.HashOf(data)] = data
	}
	// The hashes are sorted, because otherwise two PostgreSQL transactions could deadlock on each other's rows.
	for _, hash := range slices.Sorted(maps.Keys(byHash)) {
		data := byHash[hash]
		t.claimBlob(hash)
		if !t.insertFirstPart(hash, data[:min(blobPartBytes, len(data))]) {
			continue
		}
		added = append(added, hash)
		for part := 1; part*blobPartBytes < len(data); part++ {
			t.exec(insertPartSQL, hash, part, data[part*blobPartBytes:min((part+1)*blobPartBytes, len(data))])
		}
	}
	return added
}

// insertFirstPart reports whether the blob is new. An existing blob is claimed again, because a concurrent writer may have
// added it since the caller's claimBlob, and may still release it.
func (t *tx) insertFirstPart(hash edict.Hash, data []byte) bool {
	isNew := t.exec(insertPartSQL, hash, 0, data)
	if !isNew {
		t.claimBlob(hash)
	}
	return isNew
}

// PutStream saves content of any size in bounded memory, and returns its hash and size.
func (s *Store) PutStream(ctx context.Context, content io.Reader) (edict.Hash, int64, error) {
	// Parts are keyed by the hash, which is known only after reading all of content, so content is spooled to a file.
	tempFile, err := os.CreateTemp("", "sansheng-blob-")
	if err != nil {
		return "", 0, err
	}
	if os.Remove(tempFile.Name()) != nil { // unlink while open where the OS allows it, so that a crash leaves no file
		defer os.Remove(tempFile.Name())
	}
	defer tempFile.Close()
	hasher := sha256.New()
	size, err := io.Copy(io.MultiWriter(tempFile, hasher), content)
	if err != nil {
		return "", 0, err
	}
	hash := edict.Hash(hex.EncodeToString(hasher.Sum(nil)))
	return hash, size, s.putParts(ctx, hash, tempFile, size)
}

func (s *Store) putParts(ctx context.Context, hash edict.Hash, content io.ReaderAt, size int64) error {
	var existingCount int
	err := s.write(ctx, func(t *tx) {
		t.claimBlob(hash)
		t.scan([]any{&existingCount}, `SELECT COUNT(*) FROM blobs WHERE hash = $1 AND part = 0`, hash)
	})
	if err != nil || existingCount > 0 {
		return err
	}
	var isNew bool
	buffer := make([]byte, min(size, blobPartBytes))
	for part := max(size-1, 0) / blobPartBytes; part >= 0; part-- {
		chunk := buffer[:min(size-part*blobPartBytes, blobPartBytes)]
		if n, err := content.ReadAt(chunk, part*blobPartBytes); n < len(chunk) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		err := s.write(ctx, func(t *tx) {
			if part == 0 {
				isNew = t.insertFirstPart(hash, chunk)
			} else {
				t.exec(insertPartSQL, hash, part, chunk)
			}
		})
		if err != nil {
			return err
		}
	}
	if isNew {
		addToStaging(ctx, hash)
	}
	return nil
}

// OpenBlob returns a reader that fetches the blob at hash one part at a time. It holds no connection between reads. The
// empty hash has no content.
func (s *Store) OpenBlob(ctx context.Context, hash edict.Hash) (io.ReadCloser, error) {
	r := &blobReader{ctx: ctx, store: s, hash: hash, isLastPart: hash == ""}
	if !r.isLastPart {
		if err := r.fetchPart(); err != nil {
			return nil, err
		}
	}
	return io.NopCloser(r), nil
}

type blobReader struct {
	ctx        context.Context
	store      *Store
	hash       edict.Hash
	nextPart   int
	unread     []byte
	isLastPart bool
}

func (r *blobReader) fetchPart() error {
	err := r.store.queryRow(r.ctx, `SELECT data FROM blobs WHERE hash = $1 AND part = $2`, r.hash, r.nextPart).scan(&r.unread)
	switch absent := errors.Is(err, sql.ErrNoRows); {
	case absent && r.nextPart == 0:
		return fmt.Errorf("blob %s is missing from the store", r.hash)
	case err != nil && !absent:
		return err
	}
	r.nextPart++
	r.isLastPart = len(r.unread) < blobPartBytes
	return nil
}

func (r *blobReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.isLastPart {
			return 0, io.EOF
		}
		if err := r.fetchPart(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// GetBlob returns the content at hash. The empty hash has none.
func (s *Store) GetBlob(ctx context.Context, hash edict.Hash) ([]byte, error) {
	if hash == "" {
		return nil, nil
	}
	r := blobReader{ctx: ctx, store: s, hash: hash}
	if err := r.fetchPart(); err != nil || r.isLastPart {
		return r.unread, err
	}
	var partCount int
	if err := s.queryRow(ctx, `SELECT COUNT(*) FROM blobs WHERE hash = $1`, hash).scan(&partCount); err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, partCount*blobPartBytes+bytes.MinRead)) // preallocated, so that it is never reallocated
	_, err := content.ReadFrom(&r)
	return content.Bytes(), err
}

// GetText returns the content at hash as a string.
func (s *Store) GetText(ctx context.Context, hash edict.Hash) (string, error) {
	data, err := s.GetBlob(ctx, hash)
	return string(data), err
}

// GetJSON decodes the JSON at hash into value. The empty hash leaves value unchanged.
func (s *Store) GetJSON(ctx context.Context, hash edict.Hash, value any) error {
	data, err := s.GetBlob(ctx, hash)
	if err != nil || hash == "" {
		return err
	}
	return json.Unmarshal(data, value)
}

// PutJSON saves value as JSON and returns its hash.
func (s *Store) PutJSON(ctx context.Context, value any) (edict.Hash, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return edict.HashOf(data), s.PutBlobs(ctx, data)
}
