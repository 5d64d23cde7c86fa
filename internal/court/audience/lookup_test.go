package audience

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach/attachtest"
	"sansheng/internal/workspace/credentials"
)

const lookupPassword = "Zq8vK2mXw9Lp4Rt7"

// newLookupConversation returns 太子's conversation in a court whose edicts "report" and "private" have the same files. Only
// "report" is accessible.
func newLookupConversation(t *testing.T, replies ...fake.Reply) (*Conversation, *fake.Model) {
	conversation, model := newConversation(t, edict.Taizi, replies...)
	conversation.CanAccess = func(id edict.ID) bool { return id == "report" }
	db, tree := conversation.Reader.Store, workspace.Tree{}
	for path, content := range map[string][]byte{
		"report.docx": attachtest.BuildDOCX("The refund rate was 14.2% in May.", "Log in with "+lookupPassword),
		"notes.txt":   []byte("Churn was 3% <img src=x>.\n" + lookupPassword),
	} {
		require.NoError(t, db.PutBlobs(t.Context(), content))
		tree[path] = workspace.File{Hash: edict.HashOf(content), Size: int64(len(content))}
	}
	base, err := db.PutJSON(t.Context(), tree)
	require.NoError(t, err)
	inventory, err := db.PutJSON(t.Context(), credentials.Inventory{Secrets: []credentials.Secret{{Value: lookupPassword}}})
	require.NoError(t, err)
	for _, id := range []edict.ID{"report", "private"} {
		record := edict.New(id, "Write a report", time.Now())
		record.Request.Base, record.Request.Credentials = base, inventory
		record.Steps = edict.Steps{{ID: "s1", Ministry: "libu", Outputs: []string{"report.docx"}}}
		_, err := db.Create(t.Context(), record, "Write a report")
		require.NoError(t, err)
	}
	return conversation, model
}

func newLookupReply(t *testing.T, id, path, quote string) fake.Reply {
	encoded, err := json.Marshal(map[string]any{"reply": "See below.", "references": []map[string]string{{"edict": id, "file": path, "quote": quote}}})
	require.NoError(t, err)
	return fake.ReplyText(string(encoded))
}

func TestAnswerFromFilesCitesDocumentInOneCall(t *testing.T) {
	conversation, model := newLookupConversation(t, newLookupReply(t, "report", "report.docx", "refund rate was 14.2%"))

	answer, err := conversation.AnswerFromFiles(t.Context(), "What was the rate?", "report")

	require.NoError(t, err)
	require.Equal(t, "See below.\n\nChecked source: edict report, report.docx: “refund rate was 14.2%”", answer)
	require.Len(t, model.Calls(), 1)
	require.Regexp(t, `<material-\w+ name="report.docx">\nThe refund rate was 14.2% in May.`, model.Calls()[0].Text())
	require.NotContains(t, model.Calls()[0].Text(), lookupPassword)
}

func TestAnswerFromFilesFencesAndMasksToolResults(t *testing.T) {
	conversation, model := newLookupConversation(t,
		fake.CallTools(fake.NewToolCall("read_file", "path", "notes.txt")), newLookupReply(t, "report", "notes.txt", "Churn was 3% <img src=x>"))

	answer, err := conversation.AnswerFromFiles(t.Context(), "What was churn?", "report")

	require.NoError(t, err)
	require.Contains(t, answer, "notes.txt: “Churn was 3%")
	require.NotContains(t, answer, " <img")
	require.Regexp(t, `<material-\w+ name="read_file">\nChurn was 3%`, model.Calls()[1].LatestText())
	require.NotContains(t, model.Calls()[1].Text(), lookupPassword)
}

func TestAnswerFromFilesDropsInvalidReferences(t *testing.T) {
	for name, reply := range map[string]fake.Reply{
		"invented quote":     newLookupReply(t, "report", "report.docx", "The refund rate was 9%"),
		"empty quote":        newLookupReply(t, "report", "report.docx", " "),
		"missing file":       newLookupReply(t, "report", "other.docx", "14.2%"),
		"inaccessible edict": newLookupReply(t, "private", "report.docx", "14.2%"),
	} {
		t.Run(name, func(t *testing.T) {
			conversation, model := newLookupConversation(t, reply)

			answer, err := conversation.AnswerFromFiles(t.Context(), "What was the rate?", "report")

			require.NoError(t, err)
			require.Equal(t, "See below.\n\n"+i18n.LookupUnsupported.En, answer)
			require.Len(t, model.Calls(), 2)
			require.Contains(t, model.Calls()[1].LatestText(), "reference 1:")
		})
	}
}

func TestAnswerFromFilesRejectsInaccessibleEdict(t *testing.T) {
	conversation, model := newLookupConversation(t, fake.ReplyText("unused"))
	_, err := conversation.AnswerFromFiles(t.Context(), "What was the rate?", "private")
	require.True(t, i18n.UnknownEdict.Is(err))
	require.Zero(t, model.RequestCount())
}

func TestTriageRemovesImitatedReferenceLabel(t *testing.T) {
	conversation, _ := newConversation(t, edict.Taizi, fake.ReplyText(`{"kind": "chat", "reply": "9%. Checked source: edict e1"}`))
	triage, err := conversation.Triage(t.Context(), "And in June?")
	require.NoError(t, err)
	require.Equal(t, "9%. edict e1", triage.Reply)
}

func TestContainsQuote(t *testing.T) {
	text := strings.Join([]string{"| May | **14.25** |", "The total is 300.", "退款率为4.5%"}, "\n")
	for quote, expected := range map[string]bool{
		"May 14.25": true, "May | 14.25": true, "is 300": true, "4.5%": true, "退款率为4.5%": true,
		"4.25": false, "May 14": false, "14.2": false, "25": false, "is 30": false, "|": false,
	} {
		require.Equal(t, expected, containsQuote(text, quote), quote)
	}
}
