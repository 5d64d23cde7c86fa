package config

import (
	"bytes"
	"cmp"
	"os"
	"time"
)

const (
	// lastValidFileName is the copy of the last valid config.yaml, in the home's data directory.
	lastValidFileName = "last-valid-config.yaml"
	// rewriteDelay is the wait before rereading an empty or missing file, which an editor may still be saving.
	rewriteDelay = 100 * time.Millisecond
)

// WithFallback returns settings for work in progress. While config.yaml is invalid, their Reload returns the last valid
// version that any process of the home has read. If no such version exists, Reload fails, since the defaults may allow more
// than the user does.
func (s *Settings) WithFallback() *Settings {
	copied := *s
	copied.usesFallback = true
	return &copied
}

// LoadForReading is [Load] with the result of [Settings.ReloadForReading].
func LoadForReading(env Env, validate func(*Settings) error) (*Settings, error) {
	empty, err := prepareHome(env)
	if err != nil {
		return nil, err
	}
	empty.Validate = validate
	return empty.ReloadForReading()
}

// ReloadForReading returns settings for reading and halting, which an invalid config.yaml must not prevent:
// the last valid version, or else the defaults. FileError is then set. Reload on the result is strict.
func (s *Settings) ReloadForReading() (*Settings, error) {
	settings, fileErr := s.loadLastValid()
	if fileErr == nil {
		return settings, nil
	}
	defaults, err := s.applyEnvironment(File{})
	if err != nil {
		return nil, err
	}
	defaults.FileError = fileErr
	return defaults, nil
}

// HasFile reports whether the settings come from a version of config.yaml, and not from the defaults alone.
func (s *Settings) HasFile() bool { return s.path != "" }

// Check validates the current config.yaml.
func (s *Settings) Check() error {
	current, err := s.loadCurrent()
	if err != nil || s.Validate == nil {
		return err
	}
	return s.Validate(current)
}

func (s *Settings) loadLastValid() (*Settings, error) {
	savedPath := s.Home.DataPath(lastValidFileName)
	saved, savedErr := os.ReadFile(savedPath)
	current, err := s.loadCurrent()
	if err == nil && len(current.source) == 0 && len(saved) > 0 {
		time.Sleep(rewriteDelay)
		current, err = s.loadCurrent()
	}
	if err == nil && savedErr == nil && bytes.Equal(current.source, saved) {
		return current, nil
	}
	if err == nil && s.Validate != nil {
		err = s.Validate(current)
	}
	if err == nil {
		if WriteText(savedPath, current.source) != nil {
			_ = os.Remove(savedPath) // the stale copy may be more permissive than the current file
		}
		return current, nil
	}

	file, parseErr := parseFile(s.Home.Path(FileName), saved)
	lastValid, environmentErr := s.applyEnvironment(file)
	if cmp.Or(savedErr, parseErr, environmentErr) != nil {
		return nil, err
	}
	lastValid.FileError = err
	return lastValid, nil
}
