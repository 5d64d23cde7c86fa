package audience

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestParsePhrase(t *testing.T) {
	for text, expected := range map[string]Phrase{
		"启动朝廷":       {Action: Convene},
		" 退朝！\n":     {Action: Adjourn},
		"/TuiChao":   {Action: Adjourn},
		"六部汇报。":      {Action: Report},
		"门下省审核":      {Action: Advance, PauseAfterStage: edict.StageReview},
		"中书省起草：写周报。": {Action: Advance, PauseAfterStage: edict.StageDraft, Text: "写周报。"},
		"尚书省执行　./run.sh 的报错\n请修": {Action: Advance, Text: "./run.sh 的报错\n请修"},
		"退朝？":       {},
		"退朝 是什么意思":  {},
		"先别退朝":      {},
		"门下省审核通过了吗": {},
		"":          {},
	} {
		require.Equal(t, expected, ParsePhrase(text), text)
	}
}

func FuzzParsePhrase(f *testing.F) {
	f.Add("中书省起草， 写一个工具 ")
	f.Add("尚书省执行\n\xff")
	f.Fuzz(func(t *testing.T, text string) {
		require.True(t, strings.HasSuffix(text, ParsePhrase(text).Text))
	})
}
