package app

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
)

func TestDialWebhookListsSecrets(t *testing.T) {
	dial := func(address string) ([]string, error) {
		settings := &config.Settings{Env: func(string) string { return address }}
		_, secrets, err := dialWebhook(settings, config.Target{URLEnv: "HOOK_URL"})
		return secrets, err
	}
	const token = "0123456789abcdef"
	for _, path := range []string{"/hooks/" + token, "/send?key=" + token, "/send?access_token=" + token} {
		secrets, err := dial("http://127.0.0.1" + path)
		require.NoError(t, err)
		require.Contains(t, secrets, token)
		require.NotContains(t, secrets, "send")
	}

	_, err := dial("ftp://127.0.0.1/" + token)
	require.True(t, i18n.ChatBadWebhookURL.Is(err), err)
	require.NotContains(t, err.Error(), token)
	_, err = dial("")
	require.True(t, i18n.ChatSecretNotSet.Is(err), err)
}
