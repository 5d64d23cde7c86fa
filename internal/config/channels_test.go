package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChannelIDsAcceptNumbersAndStrings(t *testing.T) {
	file, err := parseFile("config.yaml", []byte(`
channels:
  discord: {token_env: T, allow: [1234567890123456789, "7"], agents: {-1002: hubu}}
notify:
  phone: {via: discord, chat: 1001}
  team: {via: slack, url_env: U, events: [done]}
`))
	require.NoError(t, err)
	require.Equal(t, []string{"1234567890123456789", "7"}, file.Channels[Discord].AllowedSenders)
	require.EqualValues(t, "hubu", file.Channels[Discord].AgentByChat["-1002"])
	require.Equal(t, "1001", file.Notify["phone"].Chat)
	require.Equal(t, []string{"discord", "notify.team"}, file.ListChannelNames())
}

func TestInvalidChannelErrors(t *testing.T) {
	for source, expected := range map[string]string{
		`channels: {slack: {token_env: T}}`:                      "feishu, telegram, discord, signal",
		`channels: {telegram: {allow: ["1"]}}`:                   "token_env is needed",
		`channels: {telegram: {token_env: "42:s3cret"}}`:         "not the secret itself",
		`channels: {feishu: {token_env: T}}`:                     "app_id is needed",
		`channels: {signal: {account: +8613800000000}}`:          `"+8613800000000"`,
		`notify: {a: {via: telegram, chat: "1"}}`:                "channels has no telegram",
		`notify: {a: {via: webhook, url_env: U}}`:                "secret_env is needed",
		`notify: {a: {via: slack, url_env: "https://x/s3cret"}}`: "not the secret itself",
		`notify: {a: {via: slack, url_env: U, events: [ended]}}`: "done, incomplete",
	} {
		_, err := parseFile("config.yaml", []byte(source))
		require.ErrorContains(t, err, expected)
		require.NotContains(t, err.Error(), "s3cret")
	}
}
