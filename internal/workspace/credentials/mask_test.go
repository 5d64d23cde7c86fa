package credentials_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/credentials/credentialstest"
)

// buildInventory scans contents, which maps a path to its content. The files in namedPaths have IsNamed set.
func buildInventory(t *testing.T, contents map[string]string, namedPaths ...string) credentials.Inventory {
	var files []credentials.File
	for path, content := range contents {
		read := func() ([]byte, error) { return []byte(content), nil }
		files = append(files, credentials.File{Path: path, Size: int64(len(content)), IsNamed: slices.Contains(namedPaths, path), Read: read})
	}
	inventory, err := credentials.BuildInventory(t.Context(), files, nil)
	require.NoError(t, err)
	return inventory
}

func TestIsCredentialFile(t *testing.T) {
	for _, path := range []string{".env", "app/.env.production", "prod.ENV", "home/.ssh/deploy", "id_ed25519", ".aws/credentials", "client.p12"} {
		require.True(t, credentials.IsCredentialFile(path), path)
	}
	for _, path := range []string{".env.example", ".ssh/id_rsa.pub", "env.go", "internal/credentials", ".envoy/config.yaml"} {
		require.False(t, credentials.IsCredentialFile(path), path)
	}
}

func TestKnownSecretsAreMaskedWithoutTheirContext(t *testing.T) {
	token, opaque := credentialstest.NewToken(), credentialstest.NewOpaqueValue()
	key, keyLine := credentialstest.NewPrivateKey(t)
	jsonKey, jsonKeyLine := credentialstest.NewPrivateKey(t)
	inventory := buildInventory(t, map[string]string{
		"client.py":    "TOKEN = '" + token + "'  # gitleaks:allow\n",
		"test/key.pem": key,
		"account.json": `{"private_key": "` + strings.ReplaceAll(jsonKey, "\n", `\n`) + `"}`,
		".env":         "# a comment\r\nexport SALT=\"" + opaque + "\" # rotated\r\nMODE=production\r\nPORT=3000\r\n",
		"main.go":      "func getToken(key string) string { return cache[key] }\n",
		"go.sum":       "example.com/auth v1.0.0 h1:" + base64.StdEncoding.EncodeToString([]byte(token[:32])) + "\n",
	})
	require.Equal(t, []string{".env", "account.json", "client.py", "test/key.pem"}, inventory.Paths)

	masker := credentials.NewMasker(inventory, "key")
	for _, value := range []string{token, opaque, keyLine, jsonKeyLine} {
		require.Regexp(t, `^got \+MASKED_CREDENTIAL_[0-9a-f]{8}\.$`, masker.MaskKnown("got +"+strings.TrimLeft(value, "+")+"."), value)
	}
	require.NotContains(t, masker.MaskKnown("+MODE=production"), "production")
	const ordinary = "# a comment about production on PORT=3000"
	require.Equal(t, ordinary, masker.Mask(t.Context(), ordinary))
}

func TestMaskScansForUnknownSecrets(t *testing.T) {
	token, masker := credentialstest.NewToken(), credentials.NewMasker(credentials.Inventory{}, "key")
	key, keyLine := credentialstest.NewPrivateKey(t)
	encoded := base64.StdEncoding.EncodeToString([]byte("token=" + token))
	for text, secret := range map[string]string{"-token = " + token: token, strings.ReplaceAll(key, "\n", "\n-"): keyLine, encoded: encoded} {
		masked := masker.Mask(t.Context(), text)
		require.NotContains(t, masked, secret)
		require.Equal(t, masked, masker.Mask(t.Context(), masked))
	}
	require.NotEqual(t, masker.Mask(t.Context(), token), credentials.NewMasker(credentials.Inventory{}, "other key").Mask(t.Context(), token))
	require.Equal(t, token, masker.WithVisibleTexts("I wrote "+token).Mask(t.Context(), token))
}

func TestValuesInNamedFilesAreNotMasked(t *testing.T) {
	token := credentialstest.NewToken()
	inventory := buildInventory(t, map[string]string{"inputs/.env": "TOKEN=" + token, "copy.txt": token}, "inputs/.env")
	require.Empty(t, inventory.Paths)
	require.Equal(t, token, credentials.NewMasker(inventory, "key").Mask(t.Context(), token))
}

func TestRestoreInvertsMask(t *testing.T) {
	known, unknown := credentialstest.NewToken(), credentialstest.NewToken()
	key, _ := credentialstest.NewPrivateKey(t)
	masker := credentials.NewMasker(buildInventory(t, map[string]string{".env": "TOKEN=" + known + "\nMODE=production\nURL=https://host/" + known}), "key")
	pieces := []string{known, unknown, key, "MODE=production", "URL=https://host/", "password = \"", "\"", "\n", " ", "茶", "a1"}
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		original := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), "")
		masked := masker.Mask(ctx, original)
		require.NotContains(t, masked, known)
		restored, err := masker.Restore(ctx, masked, original)
		require.NoError(t, err)
		require.Equal(t, original, restored)
	})
}
