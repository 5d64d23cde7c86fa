package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sansheng/internal/i18n"
	"sansheng/internal/support/atomicfile"
)

// Home is the directory of a court: the files that the user edits, and the court's own under data/.
type Home string

// Path returns the path of a user-editable file in the home.
func (h Home) Path(names ...string) string {
	return filepath.Join(append([]string{string(h)}, names...)...)
}

// DataPath returns the path of a file in the home's data directory.
func (h Home) DataPath(names ...string) string { return h.Path(append([]string{"data"}, names...)...) }

// Prepare creates the home and makes it inaccessible to other users.
func (h Home) Prepare() error {
	err := os.MkdirAll(h.DataPath(), 0o700)
	if err == nil {
		err = os.Chmod(h.DataPath(), 0o700)
	}
	if err != nil {
		return i18n.HomeUnusable.Invalid(h, err)
	}
	// The permissions of a directory with other uses, such as /tmp or a mounted volume, must not change. The secrets are in
	// data/ in any case.
	userHome, _ := os.UserHomeDir()
	if info, err := os.Stat(string(h)); err == nil && info.Mode()&fs.ModeSticky == 0 && string(h) != userHome {
		_ = os.Chmod(string(h), 0o700)
	}
	return nil
}

// CheckDiskSpace returns an error if the home's disk is full. It attempts a write, since quotas and reserved blocks make the
// reported free space unreliable.
func (h Home) CheckDiskSpace() error {
	const probeBytes = 256 << 10
	probe, err := os.CreateTemp(h.DataPath(), ".disk-probe-*")
	if err == nil {
		_, err = probe.Write(make([]byte, probeBytes))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return i18n.DiskFull.Err(h)
	}
	return nil
}

// AnnotateDiskFull wraps err in a disk-full error if the disk is full, which databases report in many ways.
func AnnotateDiskFull(env Env, err error) error {
	if home, homeErr := findHome(env); err != nil && homeErr == nil && !i18n.IsInvalid(err) {
		if diskErr := home.CheckDiskSpace(); diskErr != nil {
			return fmt.Errorf("%w (%w)", diskErr, err)
		}
	}
	return err
}

// GetIdentity returns the ID that distinguishes this home from those of other workers.
func (h Home) GetIdentity() (string, error) { return h.getOrCreateRandom("identity") }

// GetToken returns the secret that the HTTP API requires.
func (h Home) GetToken() (string, error) { return h.getOrCreateRandom("token") }

// getOrCreateRandom returns the random value stored under name, and creates it on first use. Concurrent processes get the
// same value.
func (h Home) getOrCreateRandom(name string) (string, error) {
	value, err := os.ReadFile(h.DataPath(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return string(value), err
	}
	if err := atomicfile.WriteIfAbsent(h.DataPath(name), []byte(rand.Text())); err != nil {
		return "", err
	}
	return h.getOrCreateRandom(name)
}
