package fake

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/llm/chatcompletions"
	"sansheng/internal/llm/llmtest"
)

func startServer(t *testing.T, model *Model) llm.Endpoint {
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	return llm.Endpoint{Codec: chatcompletions.Codec{}, BaseURL: server.URL, Model: ModelName}
}

func TestModelRecordsCalls(t *testing.T) {
	model := &Model{Script: ReplyInSequence(ReplyText("first"), ReplyText("last"))}
	request := llm.Request{Endpoint: startServer(t, model), Header: http.Header{"X-Sansheng-Agent": {"hubu"}, "X-Sansheng-Stage": {string(edict.StageExecute)}}}
	for _, expected := range []string{"first", "last", "last"} {
		request.Messages = append(request.Messages, llm.Message{Role: llm.User, Content: "question"})
		reply, err := llm.NewClient().Complete(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, expected, reply.Message.Content)
		request.Messages = append(request.Messages, reply.Message)
	}

	require.Equal(t, 3, model.RequestCount())
	require.Empty(t, model.Calls(edict.StageDraft))
	second := model.Calls(edict.StageExecute)[1]
	require.Equal(t, edict.AgentID("hubu"), second.Agent)
	require.Equal(t, "question\nfirst\nquestion\n", second.Text())
	require.Equal(t, "question\n", second.LatestText())
}

func TestModelListsItsName(t *testing.T) {
	model := &Model{}
	listed, err := llm.NewClient().ListModels(t.Context(), startServer(t, model))
	require.NoError(t, err)
	require.Equal(t, []llm.ModelInfo{{Name: ModelName}}, listed)
	require.Zero(t, model.RequestCount())
}

func TestApproveAllRepliesToEachStage(t *testing.T) {
	task := NewTask("s1", "bingbu", "todo.py")
	script := ApproveAll(task)

	plan, err := llm.Extract[edict.Plan](script(Call{Stage: edict.StageDraft}).Text, nil)
	require.NoError(t, err)
	require.Equal(t, []edict.Task{task}, plan.Steps)
	require.Contains(t, script(Call{Stage: edict.StageReview}).Text, `"verdict":"approve"`)
	require.Equal(t, []llmtest.Call{WriteFile("todo.py", "made by s1\n"), Finish("report of s1")}, script(Call{Stage: edict.StageExecute, Step: "s1"}).Calls)
}

func TestWithStageOverridesOneStage(t *testing.T) {
	script := RepeatReply(Approve()).WithStage(edict.StageReview, RepeatReply(Veto("no tests")))
	require.Equal(t, Approve(), script(Call{Stage: edict.StageDraft}))
	require.Contains(t, script(Call{Stage: edict.StageReview}).Text, `"edge_cases":false`)
}
