package testutil

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// CreatePostgresDatabase returns the URL of an empty database on the server that SANSHENG_TEST_POSTGRES names.
func CreatePostgresDatabase(t testing.TB) string {
	t.Helper()
	server := os.Getenv("SANSHENG_TEST_POSTGRES")
	if server == "" {
		SkipOnError(t, errors.New("SANSHENG_TEST_POSTGRES does not name a PostgreSQL server"))
	}
	address, err := url.Parse(server)
	require.NoError(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	execute := func(statement string) error {
		conn, err := pgx.Connect(context.Background(), server)
		if err != nil {
			return err
		}
		_, err = conn.Exec(context.Background(), statement)
		return errors.Join(err, conn.Close(context.Background()))
	}
	require.NoError(t, execute("CREATE DATABASE "+name))
	t.Cleanup(func() { _ = execute("DROP DATABASE " + name + " WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}
