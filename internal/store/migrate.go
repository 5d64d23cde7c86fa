package store

import (
	"context"
	"embed"
	"io/fs"

	"github.com/pressly/goose/v3"

	"sansheng/internal/i18n"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate upgrades the schema. If an older schema exists, it first calls prepare with its version.
func (s *Store) migrate(ctx context.Context, dialect goose.Dialect, prepare func(version int64) error) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.writer, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	currentVersion, targetVersion, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case currentVersion > targetVersion:
		return i18n.StoreTooNew.Err(currentVersion, targetVersion)
	case currentVersion == targetVersion:
		return nil
	case currentVersion > 0:
		if err := prepare(currentVersion); err != nil {
			return err
		}
	}
	_, err = provider.Up(ctx)
	return err
}
