package court_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/workspace/attach/attachtest"
)

func TestFigureFromScannedPageIsWaivable(t *testing.T) {
	const imagePath = "inputs/.text/scan.pdf/1-page-1.jpg"
	directory := createFileTree(t, map[string]string{"scan.pdf": string(attachtest.BuildPDF(attachtest.ScannedPage))})
	c, request := newReportCourt(t, fake.RepeatReply(fake.ReplyText(waiveFirstFinding)))
	request.Files = []string{filepath.Join(directory, "scan.pdf")}

	view := c.Run(request)

	require.Equal(t, edict.Done, view.State)
	require.Contains(t, view.Verification.Findings[0].Detail, "If the figure comes from one ("+imagePath+")")
	for _, stage := range []edict.Stage{edict.StageDraft, edict.StageExecute, edict.StageInspect} {
		imageCount := 0
		for _, message := range c.Model.Calls(stage)[0].Messages {
			imageCount += len(message.Images)
		}
		require.Equal(t, 1, imageCount, stage)
	}

	c.WriteHomeFile("config.yaml", "providers: {default: {base_url: '"+c.ModelURL+"', images: false}}")
	view = c.Issue(request)
	require.Len(t, view.Warnings, 2)
	require.Contains(t, view.Warnings[1], "cannot see "+imagePath)
	c.WaitForState(view.ID, edict.Done)
}
