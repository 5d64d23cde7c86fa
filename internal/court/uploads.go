package court

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/config"
	"sansheng/internal/court/templates"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/attach"
)

// UploadService resolves a remote caller's attachments and directories to local paths.
type UploadService struct {
	store    *store.Store
	settings *config.Settings
}

// Upload is an attachment from a remote caller.
type Upload struct {
	Name string `json:"name"`
	// Hash is the result of [UploadService.Put].
	Hash edict.Hash `json:"hash"`
	// Param names the template's file parameter that the upload is the value of, if any.
	Param string `json:"param,omitempty"`
}

// Put stores the content of an attachment. If no edict refers to the blob within [store.ClaimTTL], a sweep removes it.
func (s *UploadService) Put(ctx context.Context, content io.Reader) (edict.Hash, error) {
	hash, _, err := s.store.PutStream(ctx, content)
	if err != nil {
		return "", err
	}
	return hash, s.store.ReleaseLater(ctx, hash)
}

// WithRemoteRequest calls callback with the request of a remote caller, who may not specify local paths. request.Repo, and
// the value of a template's repo parameter, must be in [UploadService.ListSharedDirectories]. The request's files are the uploads,
// which exist until callback returns.
func (s *UploadService) WithRemoteRequest(ctx context.Context, request Request, uploads []Upload, callback func(Request) error) error {
	types, err := s.resolveRemotePaths(&request)
	if err != nil {
		return err
	}
	if len(uploads) == 0 {
		return callback(request)
	}
	dir, err := os.MkdirTemp("", "sansheng-uploads-")
	if err != nil {
		return fmt.Errorf("create a directory for the uploads: %w", err)
	}
	defer os.RemoveAll(dir)
	remainingBytes := int64(attach.MaxTotalSize)
	for _, upload := range uploads {
		size, err := s.writeUpload(ctx, dir, upload)
		if err != nil {
			return err
		}
		remainingBytes -= size
		switch {
		case remainingBytes < 0:
			return i18n.WebUploadsTooLarge.Invalid(attach.MaxTotalSize >> 20)
		case upload.Param == "":
			request.Files = append(request.Files, filepath.Join(dir, upload.Name))
		case types[upload.Param] != templates.File || request.Values[upload.Param] != "":
			return i18n.WebUploadParam.Invalid(upload.Name, upload.Param)
		default:
			request.Values[upload.Param] = filepath.Join(dir, upload.Name)
		}
	}
	return callback(request)
}

// resolveRemotePaths resolves shared directory names to paths, rejects any other path, and returns the types of the
// template's parameters.
func (s *UploadService) resolveRemotePaths(request *Request) (types map[string]templates.Type, err error) {
	if request.Repo != "" {
		request.Repo, err = s.resolveSharedDirectory(request.Repo)
	}
	if err != nil || request.Template == "" {
		return nil, err
	}
	// Set request.Lang now, so that the translation validated here is the one rendered: parameter types may differ.
	request.Lang = cmp.Or(request.Lang, i18n.English)
	template, err := templates.NewLibrary(s.settings.Home).Get(request.Template, request.Lang)
	if err != nil {
		return nil, err
	}
	types, values := map[string]templates.Type{}, map[string]string{}
	maps.Copy(values, request.Values)
	for _, param := range template.Params {
		types[param.Name] = param.Type
		switch {
		case values[param.Name] == "":
		case param.Type == templates.File:
			err = i18n.WebParamNotUploaded.Invalid(param.Name)
		case param.Type == templates.Repo:
			values[param.Name], err = s.resolveSharedDirectory(values[param.Name])
		}
		if err != nil {
			return nil, err
		}
	}
	request.Values = values
	return types, nil
}

func (s *UploadService) writeUpload(ctx context.Context, dir string, upload Upload) (int64, error) {
	if !filepath.IsLocal(upload.Name) || strings.ContainsAny(upload.Name, `/\`) {
		return 0, i18n.WebUploadName.Invalid(upload.Name)
	}
	content, err := s.store.OpenBlob(ctx, upload.Hash)
	if err != nil {
		return 0, i18n.WebUploadUnknown.Invalid(upload.Name)
	}
	defer content.Close()
	file, err := os.OpenFile(filepath.Join(dir, upload.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, i18n.WebUploadName.Invalid(upload.Name)
	}
	size, err := io.Copy(file, content)
	return size, cmp.Or(err, file.Close())
}

// SharedDirectoryRoot returns the directory in which the user links the directories that remote callers may use.
func (s *UploadService) SharedDirectoryRoot() string { return s.settings.Home.Path("folders") }

// ListSharedDirectories returns the names of the shared directories.
func (s *UploadService) ListSharedDirectories() []string {
	names := []string{}
	entries, _ := os.ReadDir(s.SharedDirectoryRoot()) // the directory usually does not exist
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(s.SharedDirectoryRoot(), entry.Name())); err == nil && info.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// resolveSharedDirectory returns the real path of the shared directory called name.
func (s *UploadService) resolveSharedDirectory(name string) (string, error) {
	if !slices.Contains(s.ListSharedDirectories(), name) {
		return "", i18n.WebDirectoryNotShared.Invalid(textutil.TruncateLine(name, maxLabelBytes), s.SharedDirectoryRoot())
	}
	return filepath.EvalSymlinks(filepath.Join(s.SharedDirectoryRoot(), name))
}
