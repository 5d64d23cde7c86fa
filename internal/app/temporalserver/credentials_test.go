package temporalserver

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadCredentialsConcurrently(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing directory")
	certificates := make([][]byte, 32)
	var callers sync.WaitGroup
	for i := range certificates {
		callers.Go(func() {
			creds, err := LoadCredentials(dir)
			if !assert.NoError(t, err) {
				return
			}
			if tlsConfig, err := creds.LoadTLSConfig(); assert.NoError(t, err) {
				certificates[i] = tlsConfig.Certificates[0].Leaf.Raw
			}
		})
	}
	callers.Wait()

	expected := loadClientTLS(t, dir).Certificates[0].Leaf.Raw
	for _, certificate := range certificates {
		require.Equal(t, expected, certificate)
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1, "temporary directories must be removed")
}

func TestKeyFilePermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits; the key inherits the directory's access list")
	}
	creds, err := LoadCredentials(t.TempDir())
	require.NoError(t, err)
	info, err := os.Stat(creds.KeyPath)
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o077)
}

func TestCorruptCertificateError(t *testing.T) {
	creds, err := LoadCredentials(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(creds.CertPath, nil, 0o600))

	_, err = creds.LoadTLSConfig()
	require.ErrorContains(t, err, "delete "+filepath.Dir(creds.CertPath))
}
