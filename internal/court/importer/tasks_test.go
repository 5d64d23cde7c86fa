package importer

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

const tasksJSON = `[
	{"id": "JJC-2", "title": "整理账本", "state": "Blocked", "block": "缺少一月账本", "ac": "含分店合计", "updatedAt": 1798769100000,
	 "flow_log": [{"at": "2027-01-01T02:00:00Z", "from": "皇上", "to": "太子", "remark": "下旨"}], "todos": [{"id": 1, "title": "读取", "status": "completed"}]},
	{"id": "old_1", "title": "Write a report", "state": "Done", "block": "无", "output": null, "updatedAt": "2026-03-01T10:00:00.123456+08:00"},
	{"id": "JJC-2", "title": "again"}, {"id": "MC-7", "title": "session"}, {"id": "a/b", "title": "t"}, {"id": "JJC-3"},
	{"id": "JJC-4", "title": "t", "flow_log": "none"}, 5
]`

func TestParseTasks(t *testing.T) {
	tasks, skipped, err := parseTasks([]byte(tasksJSON), time.Now())
	require.NoError(t, err)
	require.Len(t, tasks, 2)
	done, blocked := tasks[0].Record, tasks[1].Record
	require.Equal(t, edict.Done, done.State)
	require.Empty(t, done.Summary)
	require.Equal(t, edict.Cancelled, blocked.State)
	require.Contains(t, blocked.Reason, "Blocked")
	require.Contains(t, blocked.Summary, "缺少一月账本")
	require.Equal(t, 5*time.Minute, blocked.StateChangedAt.Sub(blocked.IssuedAt))
	require.Len(t, tasks[1].Events, 3)

	var names []string
	for _, s := range skipped {
		names = append(names, s.Item)
	}
	require.Equal(t, []string{"JJC-2", "MC-7", "a/b", "JJC-3", "JJC-4", "#8"}, names)
	require.ErrorContains(t, skipped[4].Err, "flow_log")
}

func TestInvalidTasksFileIsRejected(t *testing.T) {
	_, _, err := parseTasks([]byte("[\n{},\n{]"), time.Now())
	require.ErrorContains(t, err, "line 3")
	_, _, err = parseTasks([]byte(`{"tasks": []}`), time.Now())
	require.ErrorContains(t, err, "array")
	_, err = Read(t.TempDir())
	require.ErrorContains(t, err, "tasks_source.json")
}

func FuzzTasks(f *testing.F) {
	f.Add([]byte(tasksJSON))
	f.Fuzz(func(t *testing.T, data []byte) {
		tasks, _, _ := parseTasks(data, time.Now())
		for _, task := range tasks {
			require.NoError(t, task.Record.ID.Validate())
			require.True(t, task.Record.State.IsEnded())
			_, err := json.Marshal(task)
			require.NoError(t, err)
		}
	})
}
