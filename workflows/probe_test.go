package workflows_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/workflows"
)

// No history of v0.1.0 has a repository, but that release's workflow never read Request.Repo. Adding one to the
// result of Open therefore gives the history that it would have recorded.
func TestProbeSandboxReplaysOlderHistories(t *testing.T) {
	request, requestWithRepo := []byte(`"request":{`), []byte(`"request":{"repo":"`+edict.HashOf(nil)+`",`)
	replayedCount := 0
	for path, recorded := range loadHistories(t) {
		if !strings.Contains(path, "v0.1.0") || getStartAttributes(recorded).GetWorkflowType().GetName() != edict.Workflow {
			continue
		}
		for _, event := range recorded.GetEvents() {
			for _, payload := range event.GetMarkerRecordedEventAttributes().GetDetails()["result"].GetPayloads() {
				if bytes.Contains(payload.GetData(), request) {
					payload.Data = bytes.Replace(payload.GetData(), request, requestWithRepo, 1)
					require.NoError(t, replay(t, workflows.Edict, recorded.GetEvents()), path)
					replayedCount++
				}
			}
		}
	}
	require.Positive(t, replayedCount)
}
