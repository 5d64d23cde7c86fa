package court

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/engine"
)

func TestGetHealth(t *testing.T) {
	now := time.Now()
	active, stalled := engine.TurnProgress{LastActivityTime: now}, engine.TurnProgress{LastActivityTime: now.Add(-2 * stallTimeout)}
	require.Equal(t, HealthOffline, getHealth(nil, false, now))
	require.Equal(t, HealthIdle, getHealth(nil, true, now))
	require.Equal(t, HealthWorking, getHealth([]engine.TurnProgress{active}, true, now))
	require.Equal(t, HealthStalled, getHealth([]engine.TurnProgress{active, stalled}, true, now))
}
