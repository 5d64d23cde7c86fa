package court_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/i18n"
)

const pathParamsTemplate = `---
title: Audit
description: Audits code against data
params:
  - {name: code, label: Code, type: repo}
  - {name: data, label: Data, type: file}
---
Audit {{code}} against {{data}}.
`

// shareDirectory lets remote callers use directory as name, and returns its real path.
func shareDirectory(t *testing.T, c *courttest.Court, name, directory string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(c.Uploads.SharedDirectoryRoot(), 0o700))
	require.NoError(t, os.Symlink(directory, filepath.Join(c.Uploads.SharedDirectoryRoot(), name)))
	realPath, err := filepath.EvalSymlinks(directory)
	require.NoError(t, err)
	return realPath
}

func TestRemoteRequestResolvesUploadsAndSharedDirectories(t *testing.T) {
	c := courttest.New(t, nil)
	c.WriteHomeFile("templates/audit.md", pathParamsTemplate)
	project := shareDirectory(t, c, "project", t.TempDir())
	hash, err := c.Uploads.Put(t.Context(), strings.NewReader("a,b"))
	require.NoError(t, err)
	request := court.Request{Repo: "project", Template: "audit", Values: map[string]string{"code": "project"}}
	uploads := []court.Upload{{Name: "extra.csv", Hash: hash}, {Name: "data.csv", Hash: hash, Param: "data"}}

	var uploadPath string
	require.NoError(t, c.Uploads.WithRemoteRequest(t.Context(), request, uploads, func(local court.Request) error {
		require.Equal(t, project, local.Repo)
		require.Equal(t, project, local.Values["code"])
		requireFileContent(t, "a,b", local.Values["data"])
		uploadPath = local.Files[0]
		requireFileContent(t, "a,b", uploadPath)
		return nil
	}))
	require.NoFileExists(t, uploadPath)
}

func TestRemoteRequestRejectsLocalPaths(t *testing.T) {
	c := courttest.New(t, nil)
	c.WriteHomeFile("templates/audit.md", pathParamsTemplate)
	hash, err := c.Uploads.Put(t.Context(), strings.NewReader("a,b"))
	require.NoError(t, err)
	localPath := t.TempDir()
	for name, test := range map[string]struct {
		request  court.Request
		uploads  []court.Upload
		expected i18n.Code
	}{
		"repository":           {court.Request{Repo: localPath}, nil, i18n.WebDirectoryNotShared},
		"repository parameter": {court.Request{Template: "audit", Values: map[string]string{"code": localPath}}, nil, i18n.WebDirectoryNotShared},
		"file parameter":       {court.Request{Template: "audit", Values: map[string]string{"data": localPath}}, nil, i18n.WebParamNotUploaded},
		"name with a path":     {court.Request{}, []court.Upload{{Name: "../data.csv", Hash: hash}}, i18n.WebUploadName},
		"repeated name":        {court.Request{}, []court.Upload{{Name: "data.csv", Hash: hash}, {Name: "data.csv", Hash: hash}}, i18n.WebUploadName},
		"unknown hash":         {court.Request{}, []court.Upload{{Name: "data.csv", Hash: "0123"}}, i18n.WebUploadUnknown},
		"unknown parameter":    {court.Request{}, []court.Upload{{Name: "data.csv", Hash: hash, Param: "data"}}, i18n.WebUploadParam},
	} {
		t.Run(name, func(t *testing.T) {
			err := c.Uploads.WithRemoteRequest(t.Context(), test.request, test.uploads, func(court.Request) error { return nil })
			requireErrorCode(t, test.expected, err)
		})
	}
}
