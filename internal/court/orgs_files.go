package court

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sansheng/agents/org"
	"sansheng/internal/config"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/strictyaml"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

// designFile is the content of org.yaml.
type designFile struct {
	ID         edict.OrgID `json:"id"`
	org.Design `json:",inline"`
}

// OrgExport lists the files that an export wrote.
type OrgExport struct {
	Dir   string   `json:"dir"`
	Files []string `json:"files"`
	// ExtraFiles are reference files in Dir that the organisation does not have. They are not modified.
	ExtraFiles []string `json:"strays,omitempty"`
}

// renderOrgFiles returns an organisation as plain files, by path.
func (s *OrgService) renderOrgFiles(ctx context.Context, id edict.OrgID) (map[string][]byte, error) {
	view, err := s.Get(ctx, id, 0)
	if err != nil {
		return nil, err
	}
	memory := map[string][]string{}
	for _, note := range view.Memory {
		if _, member, _ := note.Agent.SplitMember(); view.Get(member) != nil {
			memory[member] = append(memory[member], note.Text)
		}
	}
	design, designErr := strictyaml.Encode(designFile{id, view.Design})
	notes, err := strictyaml.Encode(memory)
	files := map[string][]byte{org.DefinitionFile: design, org.MemoryFile: notes}
	for name, file := range prefixPaths(org.ReferenceDir, view.Reference) {
		if err == nil {
			files[name], err = s.store.GetBlob(ctx, file.Hash)
		}
	}
	return files, cmp.Or(designErr, err)
}

// PrepareZip returns a function that writes an organisation's plain files as a zip.
func (s *OrgService) PrepareZip(ctx context.Context, id edict.OrgID) (func(io.Writer) error, error) {
	files, err := s.renderOrgFiles(ctx, id)
	return func(w io.Writer) error {
		archive := zip.NewWriter(w)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
			if err != nil {
				return err
			}
			if _, err := entry.Write(files[name]); err != nil {
				return err
			}
		}
		return archive.Close()
	}, err
}

// Export writes an organisation to dir as plain files. Unless replace is set, it writes nothing if an existing file
// differs.
func (s *OrgService) Export(ctx context.Context, id edict.OrgID, dir string, replace bool) (OrgExport, error) {
	files, err := s.renderOrgFiles(ctx, id)
	if err != nil {
		return OrgExport{}, err
	}
	export := OrgExport{Dir: dir, Files: slices.Sorted(maps.Keys(files))}
	for _, name := range export.Files {
		if existing, err := os.ReadFile(filepath.Join(dir, name)); err == nil && !replace && !bytes.Equal(existing, files[name]) {
			return export, i18n.OrgExportDiffers.Invalid(filepath.Join(dir, name))
		}
	}
	if err := writeFiles(dir, files); err != nil {
		return export, i18n.OutNotWritable.Invalid(dir, err)
	}
	existing, _ := listFiles(filepath.Join(dir, org.ReferenceDir)) // the directory may not exist
	export.ExtraFiles = slices.DeleteFunc(existing, func(name string) bool { return slices.Contains(export.Files, path.Join(org.ReferenceDir, name)) })
	return export, nil
}

func writeFiles(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		if err := cmp.Or(root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(name, content, 0o666)); err != nil {
			return err
		}
	}
	return nil
}

// Import creates an organisation from the files in dir, or a new version of an existing one. The user supplies the files,
// so no other approval is required. Notes are appended to the agents' existing notes.
func (s *OrgService) Import(ctx context.Context, dir string, id edict.OrgID, reason string) (registry.Result, error) {
	var design designFile
	var memory map[string][]string
	err := readYAML(filepath.Join(dir, org.DefinitionFile), &design)
	if memoryErr := readYAML(filepath.Join(dir, org.MemoryFile), &memory); !errors.Is(memoryErr, fs.ErrNotExist) {
		err = cmp.Or(err, memoryErr)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return registry.Result{}, i18n.OrgNotExportDirectory.Invalid(dir, org.DefinitionFile)
	}
	id = cmp.Or(id, design.ID)
	if err := cmp.Or(err, org.ValidateID(id)); err != nil {
		return registry.Result{}, err
	}
	reference := workspace.Tree{}
	referenceDir := filepath.Join(dir, org.ReferenceDir)
	if _, err := os.Lstat(referenceDir); !errors.Is(err, fs.ErrNotExist) {
		if err := s.storeDirectory(ctx, reference, referenceDir, ""); err != nil {
			return registry.Result{}, err
		}
	}
	design.Lang = cmp.Or(design.Lang, i18n.DetectLanguage(design.Charter.Goal))
	version, err := s.orgRegistry().Commit(ctx, userCaller, registry.Amendment{
		Org: id, Action: "import", Reason: cmp.Or(reason, i18n.OrgImportedFiles.Format(design.Lang)), AllowCreate: true,
		Edit: func(chart *org.Chart) error {
			chart.State = org.Active
			chart.Design = design.Design
			chart.Reference = reference
			chart.ApplyDefaultGrants()
			for member := range memory {
				if chart.Get(member) == nil {
					return i18n.BadSettings.Invalid(org.MemoryFile, i18n.OrgUnknownAgent.Invalid(member, id))
				}
			}
			return nil
		},
	})
	for member, notes := range memory {
		for _, note := range notes[max(len(notes)-store.MaxNotes, 0):] {
			note = textutil.TruncateLine(note, store.MaxNoteBytes)
			if err == nil && note != "" {
				err = s.store.Memory.AddNote(ctx, id.AgentID(member), note, "")
			}
		}
	}
	return registry.Result{Org: id, Version: &version}, err
}

func readYAML(name string, value any) error {
	source, err := readRegularFile(name)
	if err == nil {
		source, err = config.DecodeText(source)
	}
	if err == nil {
		err = strictyaml.Decode(source, value)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return i18n.BadSettings.Invalid(name, err)
	}
	return err
}

// readRegularFile rejects symlinks, so that an untrusted directory cannot pull in the user's other files.
func readRegularFile(name string) ([]byte, error) {
	info, err := os.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, i18n.OrgNotRegularFile.Invalid(name)
	case info.Size() > org.MaxReferenceBytes:
		return nil, i18n.OrgFieldTooLong.Invalid(name, info.Size(), org.MaxReferenceBytes)
	}
	return os.ReadFile(name)
}

// listFiles returns the non-hidden files under dir. It fails once there are more than org.MaxReferences.
func listFiles(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case len(names) > org.MaxReferences:
			return i18n.OrgTooManyFiles.Invalid(org.MaxReferences)
		case !hidden && !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// storeDirectory stores the files in dir, and adds them to tree under prefix.
func (s *OrgService) storeDirectory(ctx context.Context, tree workspace.Tree, dir, prefix string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return i18n.OrgNotRegularFile.Invalid(dir)
	}
	names, err := listFiles(dir)
	for i := 0; i < len(names) && err == nil; i++ {
		err = s.storeFile(ctx, tree, filepath.Join(dir, names[i]), path.Join(prefix, names[i]))
	}
	return err
}

func (s *OrgService) storeFile(ctx context.Context, tree workspace.Tree, sourcePath, name string) error {
	content, err := readRegularFile(sourcePath)
	if err != nil {
		return err
	}
	if tree[name].Exists() {
		return i18n.OrgBadFileName.Invalid(name)
	}
	tree[name] = workspace.File{Hash: edict.HashOf(content), Size: int64(len(content))}
	return s.store.PutBlobs(ctx, content)
}

// storeReferenceFiles stores the files and directories in paths, each under its base name.
func (s *OrgService) storeReferenceFiles(ctx context.Context, paths []string) (workspace.Tree, error) {
	tree := workspace.Tree{}
	for _, inputPath := range paths {
		absolutePath, err := filepath.Abs(inputPath)
		var target string
		if err == nil {
			target, err = filepath.EvalSymlinks(absolutePath)
		}
		if err != nil {
			return nil, i18n.OrgCannotRead.Invalid(inputPath, err)
		}
		storePath := s.storeFile
		if info, err := os.Stat(target); err == nil && info.IsDir() {
			storePath = s.storeDirectory
		}
		if err := storePath(ctx, tree, target, filepath.Base(absolutePath)); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// SetReference commits a version in which the reference file called name has content, or is deleted if content is nil.
func (s *OrgService) SetReference(ctx context.Context, id edict.OrgID, name string, content io.Reader, reason string) (org.Version, error) {
	chart, err := s.GetChart(ctx, id)
	var file workspace.File
	if err == nil && content != nil {
		file.Hash, file.Size, err = s.store.PutStream(ctx, io.LimitReader(content, org.MaxReferenceBytes+1))
	}
	if err != nil {
		return org.Version{}, err
	}
	return s.orgRegistry().Commit(ctx, userCaller, registry.Amendment{
		Org: id, Action: "reference", Reason: cmp.Or(reason, i18n.OrgFileChanged.Format(chart.Lang, name)),
		Edit: func(chart *org.Chart) error {
			switch {
			case chart.State == org.Dissolved:
				return i18n.OrgIsDissolved.Invalid(id)
			case file.Exists():
				chart.Reference[name] = file
			case !chart.Reference[name].Exists():
				return i18n.OrgNoSuchFile.Invalid(id, name)
			default:
				delete(chart.Reference, name)
			}
			return nil
		},
	})
}

// GetReference returns a reference file at version, or at the latest if version is zero.
func (s *OrgService) GetReference(ctx context.Context, id edict.OrgID, name string, version int) ([]byte, error) {
	chart, err := s.orgRegistry().GetChart(ctx, id, version)
	if err != nil || !chart.Reference[name].Exists() {
		return nil, cmp.Or(err, i18n.OrgNoSuchFile.Err(id, name))
	}
	return s.store.GetBlob(ctx, chart.Reference[name].Hash)
}
