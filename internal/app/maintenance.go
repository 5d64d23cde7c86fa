package app

import (
	"context"
	"time"

	"sansheng/activities"
	"sansheng/internal/court"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

const (
	// diskMaintenanceInterval is how often disk space is checked and the directories of ended edicts are removed.
	diskMaintenanceInterval = 2 * time.Second
	// settingsPollInterval is how often a worker reads config.yaml, to save a copy if it is valid or else report the error.
	settingsPollInterval = 2 * time.Second
	// adjournmentPollInterval is how often a starting worker checks whether an adjournment has ended.
	adjournmentPollInterval = 250 * time.Millisecond
)

// maintainer runs the host's routine tasks on the home.
type maintainer struct {
	court      *court.Court
	activities *activities.Activities
	tasks      *supervisor
}

// startDiskMaintenance checks disk space and removes unused working directories. A full disk stalls work without failing it,
// so the user must be notified.
func (m maintainer) startDiskMaintenance() {
	notified, startTime := false, time.Now()
	m.tasks.startPeriodic(diskMaintenanceInterval, "could not remove an edict's working directories", func(ctx context.Context) error {
		if time.Since(startTime) < diskMaintenanceInterval {
			return nil // skip the first run, which would delay short commands
		}
		diskErr := m.court.Settings.Home.CheckDiskSpace()
		if diskErr != nil && !notified {
			m.tasks.notifyUser(diskErr)
		}
		notified = diskErr != nil
		return m.activities.RemoveEndedWorkDirs(ctx)
	})
}

// startGarbageCollector removes the files of deleted and rejected edicts, and expired uploads.
func (m maintainer) startGarbageCollector() {
	m.tasks.startPeriodic(store.ClaimTTL, "could not remove unreferenced files", func(ctx context.Context) error {
		_, err := m.court.Admin.Sweep(ctx)
		return err
	})
}

// startSettingsWatcher updates the saved copy of the last valid settings, even while no edict reloads them.
func (m maintainer) startSettingsWatcher() {
	wasValid := true
	m.tasks.startPeriodic(settingsPollInterval, "could not read the settings", func(context.Context) error {
		settings, err := m.court.Settings.ReloadForReading()
		if err != nil {
			return err
		}
		if wasValid && settings.FileError != nil {
			m.tasks.notifyUser(i18n.SettingsIgnored.Err(settings.FileError))
		}
		wasValid = settings.FileError == nil
		return nil
	})
}

// openSession opens a session, after waiting for any adjournment in progress.
func (m maintainer) openSession() {
	ctx := m.tasks.lifetimeCtx
	for {
		opening, err := m.court.Sessions.Open(ctx, m.tasks.lang)
		if opening.Text != "" {
			m.tasks.log.Info(opening.Text)
		}
		if !i18n.CourtAdjourning.Is(err) {
			m.tasks.warnOnError("could not open a session", err)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(adjournmentPollInterval):
		}
	}
}
