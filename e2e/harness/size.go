package harness

import (
	"cmp"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// IsLongRun reports whether SANSHENG_TEST_LONG requests the full size of the tests that CI shortens.
func IsLongRun() bool { return os.Getenv("SANSHENG_TEST_LONG") != "" }

// GetTestSize returns SANSHENG_TEST_SIZE if it is set. The default is fullSize if IsLongRun, and shortSize otherwise.
func GetTestSize(t testing.TB, shortSize, fullSize int) int {
	if IsLongRun() {
		return getIntEnv(t, "SANSHENG_TEST_SIZE", fullSize)
	}
	return getIntEnv(t, "SANSHENG_TEST_SIZE", shortSize)
}

// GetSeed returns SANSHENG_TEST_SEED, or 1.
func GetSeed(t testing.TB) uint64 { return uint64(getIntEnv(t, "SANSHENG_TEST_SEED", 1)) }

func getIntEnv(t testing.TB, name string, defaultValue int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(defaultValue)))
	require.NoError(t, err, name)
	return value
}
