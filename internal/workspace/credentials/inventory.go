package credentials

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// How many bytes an [Inventory] covers, of each file and in total. [Masker.Mask] scans the rest when it is read.
const (
	MaxScannedSize      = 1 << 20
	maxTotalScannedSize = 64 << 20
)

// Inventory lists the credentials in an edict's inputs. Its JSON is stored: add fields, never rename them.
type Inventory struct {
	// Secrets are masked wherever they occur. Paths are the files in which they were found.
	Secrets []Secret `json:"secrets,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	// AllowedValues are the values in the files that the user attached explicitly. They are never masked.
	AllowedValues []string `json:"allowed,omitempty"`
}

// File is one input of [BuildInventory].
type File struct {
	Path string
	Size int64
	// IsNamed is set if the user specified this file explicitly.
	IsNamed bool
	// Read returns up to [MaxScannedSize] bytes of the content. It is called concurrently with other files' Read.
	Read func() ([]byte, error)
}

// BuildInventory scans files in parallel. The result includes inherited, except for secrets in a file with IsNamed set.
func BuildInventory(ctx context.Context, files []File, inherited []Secret) (Inventory, error) {
	var mutex sync.Mutex
	secretsByPath, allowed := map[string][]Secret{}, map[string]bool{}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, file := range selectFiles(files) {
		group.Go(func() error {
			content, err := file.Read()
			if err != nil || bytes.IndexByte(content, 0) >= 0 {
				return err
			}
			secrets, err := Find(groupCtx, file.Path, string(content))
			mutex.Lock()
			defer mutex.Unlock()
			for _, secret := range secrets {
				if file.IsNamed {
					allowed[secret.Value] = true
				} else {
					secretsByPath[file.Path] = append(secretsByPath[file.Path], secret)
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Inventory{}, err
	}

	isAllowed := func(secret Secret) bool { return allowed[secret.Value] }
	inventory := Inventory{Secrets: slices.DeleteFunc(slices.Clone(inherited), isAllowed), AllowedValues: slices.Sorted(maps.Keys(allowed))}
	for _, path := range slices.Sorted(maps.Keys(secretsByPath)) {
		if secrets := slices.DeleteFunc(secretsByPath[path], isAllowed); len(secrets) > 0 {
			inventory.Paths = append(inventory.Paths, path)
			inventory.Secrets = append(inventory.Secrets, secrets...)
		}
	}
	slices.SortFunc(inventory.Secrets, func(a, b Secret) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.Prefix, b.Prefix))
	})
	inventory.Secrets = slices.Compact(inventory.Secrets)
	return inventory, nil
}

// selectFiles returns the files to scan: named files and credential files, and then the others, smallest first,
// up to maxTotalScannedSize.
func selectFiles(files []File) (selected []File) {
	var totalSize int64
	bySize := func(a, b File) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Path, b.Path)) }
	for _, file := range slices.SortedFunc(slices.Values(files), bySize) {
		if file.IsNamed || IsCredentialFile(file.Path) {
			selected = append(selected, file)
			continue
		}
		if isPrefiltered(file.Path) {
			continue
		}
		totalSize += min(file.Size, MaxScannedSize)
		if totalSize <= maxTotalScannedSize {
			selected = append(selected, file)
		}
	}
	return selected
}
