package temporalserver

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/service/history/shard"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestLoggerDropsErrorsOfStartingShard(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	logger := newErrorLogger(zap.New(core))

	logger.Error("Queue reader unable to retrieve tasks", tag.ShardID(1), tag.Error(shard.ErrShardStatusUnknown))
	require.Empty(t, logs.All())

	logger.Error("Queue reader unable to retrieve tasks", tag.ShardID(1), tag.Error(errors.New("disk I/O error")))
	require.Len(t, logs.All(), 1)
}
