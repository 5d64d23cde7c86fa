package skills

import (
	"embed"
	"sync"

	"github.com/goccy/go-yaml"

	"sansheng/internal/edict"
	"sansheng/internal/tools/skillagent"
)

// The prefix all: includes Python's __init__.py.
//
//go:embed all:builtin/documents
var builtinFiles embed.FS

// Builtin is a skill that is part of the program.
type Builtin struct {
	Name, Description string
	Digest            edict.Hash
	Files             []File
	Spec              *skillagent.Spec
	// Packages are what its command imports.
	Packages edict.Packages
}

// LoadDocumentSkill returns the skill that builds Office files, PDF files and charts.
var LoadDocumentSkill = sync.OnceValues(func() (Builtin, error) {
	const name = "documents"
	files, err := readFiles(builtinFiles, "builtin/"+name)
	if err != nil {
		return Builtin{}, err
	}
	manifestFile, _ := findFile(files, ManifestFile)
	var header struct {
		Description string         `yaml:"description"`
		Packages    edict.Packages `yaml:"packages"`
	}
	if err := yaml.Unmarshal(frontMatterPattern.FindSubmatch(manifestFile.Data)[1], &header); err != nil {
		return Builtin{}, err
	}
	specFile, _ := findFile(files, skillagent.FileName)
	spec, err := skillagent.Parse(name, specFile.Data)
	return Builtin{Name: name, Description: header.Description, Digest: computeDigest(files), Files: files, Spec: spec, Packages: header.Packages}, err
})
