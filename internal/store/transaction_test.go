package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestPanicRollsBackTransaction(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		var abandoned *tx
		require.Panics(t, func() {
			_ = s.write(t.Context(), func(transaction *tx) {
				abandoned = transaction
				transaction.nextSeq(1)
				panic("a bug")
			})
		})
		require.Error(t, abandoned.sql.Rollback(), "the transaction is still open, and holds the writer lock")
		created, err := s.Create(t.Context(), edict.New("e1", "text", time.Now()), "text")
		require.NoError(t, err)
		require.True(t, created)
	})
}
