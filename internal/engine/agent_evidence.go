package engine

import (
	"context"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/tools"
	"sansheng/internal/workspace/formats"
)

// jsonUnescaper makes the strings in a tool's JSON input comparable with the files that the tool wrote.
var jsonUnescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\"`, `"`)

// addAgentWork adds the session of the conversation's coding agent to report, and its commands and typed text to log.
func (s stepTurn) addAgentWork(ctx context.Context, report *edict.Report, log *edict.CommandLog) error {
	changedPaths, hasDocument := s.Files.OwnChanges().Paths(), false
	for _, run := range s.thread.ListAgentRuns() {
		report.Session = run.Session
		calls, err := run.LoadToolCalls(ctx, s.Store)
		if err != nil {
			return err
		}
		for _, call := range calls {
			switch call.Kind {
			case "execute":
				log.Entries = append(log.Entries, edict.CommandEntry{Tool: tools.Run, Input: call.Input, Output: call.Output, FollowsDocument: hasDocument})
			case "edit":
				// Each agent has its own arguments, so an edit is attributed to every changed file that it names.
				text := jsonUnescaper.Replace(call.Input)
				for _, path := range changedPaths {
					if strings.Contains(call.Title, path) || strings.Contains(text, path) {
						log.AuthoredText[path] += text + "\n"
						hasDocument = hasDocument || formats.IsProse(path)
					}
				}
			}
		}
	}
	return nil
}
