// Package demo runs the real court on a scripted model, in a temporary home.
//
//	environment, err := demo.Open(os.Getenv, i18n.English, time.Second)
//	defer environment.Close()
//	settings, err := config.Load(environment.Env)
package demo

import (
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

// Environment is a scripted provider and an empty home.
type Environment struct {
	// EdictText is the text of the main demo edict, which the script handles.
	EdictText string
	// Env is the user's environment without the variables that refer to their court and providers.
	Env config.Env

	lang   i18n.Lang
	home   string
	server *httptest.Server
}

// Open creates the environment. Each reply takes about replyDelay.
func Open(env config.Env, lang i18n.Lang, replyDelay time.Duration) (*Environment, error) {
	home, err := os.MkdirTemp("", "sansheng-demo-home-")
	if err != nil {
		return nil, err
	}
	model := &fake.Model{Script: withConversations(withSampleEdicts(newScript(lang, replyDelay), lang, replyDelay), lang, replyDelay), DiscardCalls: true}
	e := &Environment{EdictText: edictText.Format(lang), lang: lang, home: home, server: httptest.NewServer(model)}
	overrides := map[string]string{
		"SANSHENG_HOME": home, "SANSHENG_LISTEN": "127.0.0.1:0", "SANSHENG_MODEL": fake.ModelName, "OPENAI_BASE_URL": e.server.URL + "/v1",
	}
	e.Env = func(name string) string {
		if strings.HasPrefix(name, "SANSHENG_") || strings.HasPrefix(name, "OPENAI_") {
			return overrides[name]
		}
		return env(name)
	}
	return e, nil
}

// Close stops the provider and deletes the home.
func (e *Environment) Close() {
	_ = e.server.Config.Close() // unlike the test server's own Close, it does not wait for a slow reply
	_ = os.RemoveAll(e.home)
}
