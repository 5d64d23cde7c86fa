package engine

import (
	"strings"

	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/transcript"
)

// buildUserUpdate returns what the user has added since the previous request of the conversation. The update is saved with
// the reply, so a repeated attempt derives it again and no text is sent twice.
func (c *conversation) buildUserUpdate() transcript.UserUpdate {
	steering := c.Snapshot.ListSteering()
	update := transcript.UserUpdate{SteeringCount: len(steering), AllowNet: c.Snapshot.Request.AllowNet}
	if len(c.thread.History) == 0 {
		return update // the initial prompt has everything
	}
	previous := c.thread.History[len(c.thread.History)-1]
	var sections []string
	// A restored record may have fewer texts than the conversation.
	for _, hash := range steering[min(previous.Reply.UserUpdate.SteeringCount, len(steering)):] {
		sections = append(sections, prompt.FormatSteering(c.Snapshot, hash))
	}
	if c.Step != nil && update.AllowNet && !previous.Reply.UserUpdate.AllowNet {
		sections = append(sections, "The user now allows commands to reach the public internet.")
	}
	switch {
	case previous.Response.Outcome.Conclusion == nil:
	case c.Step == nil:
		sections = append(sections, "This arrived before your verdict took effect. Judge the result against it too, and send the whole JSON object again.")
	default:
		sections = append(sections, "This arrived before your step ended. Apply what concerns your step, then finish again with a summary of the whole step.")
	}
	update.Text = strings.Join(sections, "\n\n")
	return update
}
