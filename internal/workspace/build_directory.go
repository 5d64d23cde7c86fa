package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
)

// pagesDirectory has a directory for each document, at the document's path, with one image for each page. An image is named
// page-NUMBER-HASH.png, where HASH is the first 8 digits of the hash of the document that was rendered.
const pagesDirectory = edict.BuildDirectory + "/pages"

// IsPageImage reports whether name is a rendered page of a document.
func IsPageImage(name string) bool {
	return edict.IsWithin(name, pagesDirectory) && path.Ext(name) == ".png"
}

// ListPageImages returns the rendered pages of the document at name, in order. It omits the pages of any other version of
// that document.
func (t Tree) ListPageImages(name string) (images []string) {
	directory, suffix := path.Join(pagesDirectory, name), fmt.Sprintf("-%.8s.png", t[name].Hash)
	for candidate := range t {
		if strings.HasSuffix(candidate, suffix) && path.Dir(candidate) == directory {
			images = append(images, candidate)
		}
	}
	// The names differ only in the page number, so a longer name is a later page.
	slices.SortFunc(images, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return images
}

// OmitBuildDirectory returns a workspace with the files of w that are outside [edict.BuildDirectory]. It may return w.
func (w *Workspace) OmitBuildDirectory() *Workspace {
	if !w.Has(edict.BuildDirectory) {
		return w
	}
	tree := maps.Clone(w.tree)
	maps.DeleteFunc(tree, func(name string, _ File) bool { return edict.IsWithin(name, edict.BuildDirectory) })
	return w.Derive(tree, nil)
}
