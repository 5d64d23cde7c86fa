package attach

import (
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"sansheng/internal/support/textutil"
)

// These lengths keep a name within file system limits.
const maxStemLength, maxExtensionLength = 180, 20

// StagingDirectory holds attachments that came over the network, as files for [Import]. Its zero value is empty.
type StagingDirectory struct {
	Paths []string
	dir   string
}

// Add stores content under the last element of name, which is untrusted.
func (s *StagingDirectory) Add(name string, content []byte) (err error) {
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp("", "sansheng-staging-"); err != nil {
			return err
		}
	}
	name = path.Base(strings.ReplaceAll(textutil.TruncateLine(name, 1000), `\`, "/"))
	extension := path.Ext(name)
	name = textutil.Truncate(strings.TrimSuffix(name, extension), maxStemLength) + textutil.Truncate(extension, maxExtensionLength)
	if name == "." || !filepath.IsLocal(name) {
		name = "file"
	}
	// Each file gets a numbered directory, so that duplicate names do not collide.
	file := filepath.Join(s.dir, strconv.Itoa(len(s.Paths)+1), name)
	if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	s.Paths = append(s.Paths, file)
	return os.WriteFile(file, content, 0o600)
}

// Remove deletes the files.
func (s *StagingDirectory) Remove() { _ = os.RemoveAll(s.dir) }
