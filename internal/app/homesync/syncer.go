// Package homesync gives every home of a fleet the same settings, personas, skills, templates and diary.
//
//	syncer := homesync.New(home, db, notify)
//	err := syncer.Sync(ctx)
//
// The rest of the court reads and writes plain files. A sync is a three-way comparison of each local file, the store's
// version and the last synced version. The side that has changed wins. If both sides have, the store wins and the local file is
// backed up under replaced/.
package homesync

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/tools/skills"
)

// Syncer syncs one home with the store. It is safe for concurrent use, also by several processes of one home.
type Syncer struct {
	home   config.Home
	store  *store.Store
	notify func(error)
	// syncedVersion is the version of the store's files at the last sync.
	syncedVersion atomic.Int64

	mu              sync.Mutex
	remoteHashes    map[string]edict.Hash
	listedVersion   int64
	reportedNotices map[string]bool
}

// New returns a Syncer for home. It calls notify once for each file that it replaces or cannot share.
func New(home config.Home, db *store.Store, notify func(error)) *Syncer {
	s := &Syncer{home: home, store: db, notify: notify}
	s.syncedVersion.Store(-1)
	return s
}

// Pull calls Sync if another home has changed anything, and otherwise costs one small query.
func (s *Syncer) Pull(ctx context.Context) error {
	version, err := s.store.Fleet.GetHomeVersion(ctx)
	if err != nil || version == s.syncedVersion.Load() {
		return err
	}
	return s.Sync(ctx)
}

var errVersionConflict = errors.New("another home has changed the shared files")

// Sync uploads this home's changes, and downloads those of other homes.
func (s *Syncer) Sync(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The lock prevents syncing a partly installed skill.
	return skills.Open(s.home).WithLock(func() error {
		for {
			if err := s.syncOnce(ctx); !errors.Is(err, errVersionConflict) {
				return err
			}
		}
	})
}

func (s *Syncer) syncOnce(ctx context.Context) error {
	version, err := s.refreshRemoteHashes(ctx)
	if err != nil {
		return err
	}
	local := loadLocalState(s.home)
	defer s.reportNotices(local)
	if err := local.scan(); err != nil {
		return err
	}
	var outgoing []store.HomeFile
	for _, path := range s.listPaths(local) {
		remoteHash, known := s.remoteHashes[path]
		switch localHash, baseHash := local.current[path].Hash, local.base[path].Hash; {
		case localHash == remoteHash:
			local.markSynced(path)
		case remoteHash == baseHash || !known: // a file unknown to the store is new, not deleted
			if file, ok := local.readFile(path); ok {
				outgoing = append(outgoing, file)
			}
		default:
			file, err := s.store.Fleet.GetHomeFile(ctx, path)
			if err != nil {
				return errors.Join(err, local.saveBase())
			}
			local.applyFile(file)
		}
	}
	if err = s.uploadFiles(ctx, version, outgoing); err == nil {
		for _, file := range outgoing {
			local.base[file.Path] = fileState{Hash: file.Hash}
		}
		s.syncedVersion.Store(version)
	}
	return errors.Join(err, local.saveBase())
}

// refreshRemoteHashes reads the version first, so that the listing is never older than that version.
func (s *Syncer) refreshRemoteHashes(ctx context.Context) (version int64, err error) {
	if version, err = s.store.Fleet.GetHomeVersion(ctx); err != nil || s.remoteHashes != nil && version == s.listedVersion {
		return version, err
	}
	files, err := s.store.Fleet.ListHomeFiles(ctx)
	if err != nil {
		return 0, err
	}
	s.remoteHashes, s.listedVersion = map[string]edict.Hash{}, version
	for _, file := range files {
		s.remoteHashes[file.Path] = file.Hash
	}
	return version, nil
}

// listPaths puts deletions first, since a directory may be replacing a file of the same name.
func (s *Syncer) listPaths(local *localState) []string {
	allPaths := slices.Concat(slices.Collect(maps.Keys(s.remoteHashes)), slices.Collect(maps.Keys(local.current)))
	slices.Sort(allPaths)
	var deleted, existing []string
	for _, path := range slices.Compact(allPaths) {
		switch {
		case !local.isShared(path):
		case s.remoteHashes[path] == "":
			deleted = append(deleted, path)
		default:
			existing = append(existing, path)
		}
	}
	return append(deleted, existing...)
}

func (s *Syncer) uploadFiles(ctx context.Context, version int64, files []store.HomeFile) error {
	if len(files) == 0 {
		return nil
	}
	stored, err := s.store.Fleet.PutHomeFiles(ctx, version, files)
	if err == nil && !stored {
		return errVersionConflict
	}
	return err
}

// reportNotices calls s.notify with each notice that the previous sync did not already report.
func (s *Syncer) reportNotices(local *localState) {
	reported := map[string]bool{}
	for _, notice := range local.notices {
		text := i18n.LocalizeError(notice, i18n.English)
		reported[text] = true
		if !s.reportedNotices[text] {
			s.notify(notice)
		}
	}
	s.reportedNotices = reported
}
