package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Platform is a chat service, or a kind of webhook.
type Platform string

// The first four are bidirectional. The rest only receive notifications.
const (
	Feishu   Platform = "feishu"
	Telegram Platform = "telegram"
	Discord  Platform = "discord"
	Signal   Platform = "signal"

	Slack    Platform = "slack"
	WeCom    Platform = "wecom"
	DingTalk Platform = "dingtalk"
	Webhook  Platform = "webhook"
)

var (
	chatPlatforms    = []Platform{Feishu, Telegram, Discord, Signal}
	webhookPlatforms = []Platform{Slack, WeCom, DingTalk, Webhook}
)

// Topic is what a notification is about.
type Topic string

// The topics of notifications.
const (
	TopicDone        Topic = "done"
	TopicIncomplete  Topic = "incomplete"
	TopicBlocked     Topic = "blocked"
	TopicWaiting     Topic = "waiting"
	TopicBriefing    Topic = "brief"
	TopicAdjournment Topic = "adjournment"
)

var topics = []Topic{TopicDone, TopicIncomplete, TopicBlocked, TopicWaiting, TopicBriefing, TopicAdjournment}

// Messaging configures the chat channels and the notification targets.
type Messaging struct {
	Channels map[Platform]Channel `yaml:"channels"`
	// Notify is keyed by user-chosen names.
	Notify map[string]Target `yaml:"notify"`
}

// Channel is a bot on one platform. The file has the name of the variable that holds its secret, never the secret.
type Channel struct {
	BaseURL string `yaml:"base_url"`
	// TokenEnv names the variable that holds a bot's token, or the secret of a Feishu app.
	TokenEnv string `yaml:"token_env"`
	AppID    string `yaml:"app_id"`
	// Account is the number that signal-cli is registered with.
	Account string `yaml:"account"`
	// AllowedSenders lists the only senders whose messages are accepted.
	AllowedSenders []string `yaml:"allow"`
	// AgentByChat binds chats to one agent each, for a direct audience.
	AgentByChat map[string]edict.AgentID `yaml:"agents"`
}

// Target is a chat or a webhook that gets notifications.
type Target struct {
	Via       Platform `yaml:"via"`
	Chat      string   `yaml:"chat"`
	URLEnv    string   `yaml:"url_env"`
	SecretEnv string   `yaml:"secret_env"`
	// Topics lists the topics to send. Empty means all.
	Topics []Topic `yaml:"events"`
}

// IsWebhook reports whether the target is a webhook, and not a chat.
func (t Target) IsWebhook() bool { return slices.Contains(webhookPlatforms, t.Via) }

// IsSubscribed reports whether the target receives notifications about topic.
func (t Target) IsSubscribed(topic Topic) bool {
	return len(t.Topics) == 0 || slices.Contains(t.Topics, topic)
}

// GetChannelName returns the name of the channel that delivers target's notifications.
func (m Messaging) GetChannelName(target string) string {
	if t := m.Notify[target]; !t.IsWebhook() {
		return string(t.Via)
	}
	return "notify." + target
}

// ListChannelNames returns the sorted names of all channels and webhooks. Each has its own outbox and health.
func (m Messaging) ListChannelNames() (names []string) {
	for platform := range m.Channels {
		names = append(names, string(platform))
	}
	for target := range m.Notify {
		names = append(names, m.GetChannelName(target))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// GetSecret returns the value of the variable that a channel or a webhook names, or "" if variable is empty.
func (s *Settings) GetSecret(variable string) (string, error) {
	if variable == "" {
		return "", nil
	}
	if secret := s.getEnv(variable); secret != "" {
		return secret, nil
	}
	return "", i18n.ChatSecretNotSet.Invalid(variable)
}

func (f *File) checkMessaging() error {
	var errs []error
	for _, platform := range slices.Sorted(maps.Keys(f.Channels)) {
		errs = append(errs, f.checkChannel(platform))
	}
	for _, name := range slices.Sorted(maps.Keys(f.Notify)) {
		errs = append(errs, f.checkTarget(name))
	}
	return cmp.Or(errs...)
}

func (f *File) checkChannel(platform Platform) error {
	channel, name := f.Channels[platform], string(platform)
	if err := checkOneOf("channels", platform, chatPlatforms); err != nil {
		return f.LocateError(err, "channels", name)
	}
	errs := []error{
		f.LocateError(checkBaseURL("base_url", channel.BaseURL), "channels", name, "base_url"),
		f.LocateError(checkVariableName("token_env", channel.TokenEnv, platform != Signal), "channels", name),
		f.LocateError(checkRequired("app_id", channel.AppID, platform == Feishu), "channels", name),
		f.LocateError(checkRequired("account", channel.Account, platform == Signal), "channels", name),
	}
	if platform == Signal {
		for _, address := range slices.Concat(channel.AllowedSenders, []string{channel.Account}, slices.Collect(maps.Keys(channel.AgentByChat))) {
			errs = append(errs, f.LocateError(checkPhoneNumber(address), "channels", name))
		}
	}
	return cmp.Or(errs...)
}

func (f *File) checkTarget(name string) error {
	target := f.Notify[name]
	errs := []error{
		checkOneOf("via", target.Via, slices.Concat(chatPlatforms, webhookPlatforms)),
		checkRequired("chat", target.Chat, !target.IsWebhook()),
		checkVariableName("url_env", target.URLEnv, target.IsWebhook()),
		checkVariableName("secret_env", target.SecretEnv, target.Via == Webhook),
	}
	if _, hasChannel := f.Channels[target.Via]; !hasChannel && !target.IsWebhook() {
		errs = append(errs, i18n.ChatNoChannel.Invalid(target.Via))
	}
	if target.Via == Signal {
		errs = append(errs, checkPhoneNumber(target.Chat))
	}
	for _, topic := range target.Topics {
		errs = append(errs, checkOneOf("events", topic, topics))
	}
	return f.LocateError(cmp.Or(errs...), "notify", name)
}

func checkOneOf[S ~string](key string, value S, choices []S) error {
	if !slices.Contains(choices, value) {
		return i18n.BadChoice.Invalid(key, value, i18n.JoinList(i18n.English, choices))
	}
	return nil
}

func checkRequired(key, value string, isRequired bool) error {
	if isRequired && value == "" {
		return i18n.ValueNeeded.Invalid(key)
	}
	return nil
}

func checkVariableName(key, name string, isRequired bool) error {
	if !variableNamePattern.MatchString(name) {
		return i18n.NotAVariable.Invalid(key)
	}
	return checkRequired(key, name, isRequired)
}

// checkPhoneNumber rejects a phone number that YAML has parsed as an integer, dropping its plus sign.
func checkPhoneNumber(address string) error {
	if address != "" && strings.Trim(address, "0123456789") == "" {
		return i18n.ChatBadNumber.Invalid(address)
	}
	return nil
}
