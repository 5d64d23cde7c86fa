package config

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func writeFile(t *testing.T, settings *Settings, content string) {
	require.NoError(t, WriteText(settings.Home.Path(FileName), []byte(content)))
}

func TestNewProcessFallsBackToLastValidVersion(t *testing.T) {
	settings, err := loadSettings(t, "", nil)
	require.NoError(t, err)
	for _, content := range []string{"mcp_allow: [a]", "budget: {day: {calls: 7}}\ntemporal: external"} {
		writeFile(t, settings, content)
		_, err = settings.WithFallback().Reload()
		require.NoError(t, err)
	}
	writeFile(t, settings, "\nbudgte: {}")

	loaded, err := LoadForReading(settings.Env, nil)
	require.NoError(t, err)
	require.ErrorContains(t, loaded.FileError, "line 2")
	require.Equal(t, External, loaded.Temporal)
	working, err := loaded.WithFallback().Reload()
	require.NoError(t, err)
	require.Equal(t, 7, working.Budget.Day.Calls)
	require.Empty(t, working.PreapprovedMCPTools)
	_, err = loaded.Reload()
	require.ErrorContains(t, err, "line 2")
}

func TestDefaultsApplyOnlyToReading(t *testing.T) {
	settings, err := loadSettings(t, "", nil)
	require.NoError(t, err)
	writeFile(t, settings, "budgte: {}")
	loaded, err := LoadForReading(settings.Env, nil)
	require.NoError(t, err)
	require.False(t, loaded.HasFile())
	_, err = loaded.WithFallback().Reload()
	require.ErrorContains(t, err, "line 1")
}

func TestFallbackIgnoresRejectedVersion(t *testing.T) {
	settings, err := loadSettings(t, "model: valid", nil)
	require.NoError(t, err)
	settings.Validate = func(candidate *Settings) error {
		if candidate.Model != "valid" {
			return errors.New("rejected")
		}
		return nil
	}
	for _, content := range []string{"model: valid", "model: other", "["} {
		writeFile(t, settings, content)
		working, err := settings.WithFallback().Reload()
		require.NoError(t, err)
		require.Equal(t, "valid", working.Model)
	}
}

func TestDeletedFileIsValidVersion(t *testing.T) {
	settings, err := loadSettings(t, "mcp_allow: [a]", nil)
	require.NoError(t, err)
	_, err = settings.WithFallback().Reload()
	require.NoError(t, err)
	require.NoError(t, os.Remove(settings.Home.Path(FileName)))
	working, err := settings.WithFallback().Reload()
	require.NoError(t, err)
	require.Empty(t, working.PreapprovedMCPTools)
}
