// Package credentialstest generates credentials for tests at run time, so that no scanner flags the repository.
package credentialstest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// NewToken returns a random value in the format of a GitHub personal access token.
func NewToken() string {
	return "ghp" + "_" + rand.Text()[:18] + strings.ToLower(rand.Text()[:18])
}

// NewOpaqueValue returns a random value that no rule recognises by its format.
func NewOpaqueValue() string { return "v1" + strings.ToLower(rand.Text()[:14]) }

// NewPrivateKey returns a private key in PEM format, and its line of encoded data.
func NewPrivateKey(t testing.TB) (key, dataLine string) {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	key = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
	return key, strings.Split(key, "\n")[1]
}
