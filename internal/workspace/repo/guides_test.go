package repo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/workspace"
)

func TestListGuides(t *testing.T) {
	const symlinkPrefix = "-> "
	for name, test := range map[string]struct {
		files    map[string]string
		expected []Guide
	}{
		"outermost first": {
			map[string]string{"A/b/AGENTS.md": "x", "z/AGENTS.md": "x", "AGENTS.md": "x", "inputs/AGENTS.md": "x", "MY-AGENTS.md": "x"},
			[]Guide{{"AGENTS.md", "AGENTS.md"}, {"z/AGENTS.md", "z/AGENTS.md"}, {"A/b/AGENTS.md", "A/b/AGENTS.md"}},
		},
		"CLAUDE.md alone": {map[string]string{"CLAUDE.md": "x"}, []Guide{{"CLAUDE.md", "CLAUDE.md"}}},
		"AGENTS.md wins per directory": {
			map[string]string{"AGENTS.md": "x", "CLAUDE.md": "y", ".claude/CLAUDE.md": "y", "web/CLAUDE.md": "z", "api/.claude/CLAUDE.md": "z"},
			[]Guide{{"AGENTS.md", "AGENTS.md"}, {"api/.claude/CLAUDE.md", "api/.claude/CLAUDE.md"}, {"web/CLAUDE.md", "web/CLAUDE.md"}},
		},
		"references to AGENTS.md": {
			map[string]string{"AGENTS.md": "x", "CLAUDE.md": "-> AGENTS.md", "a/CLAUDE.md": "-> ../AGENTS.md", "b/CLAUDE.md": "@../AGENTS.md\r\n"},
			[]Guide{{"AGENTS.md", "AGENTS.md"}},
		},
		"AGENTS.md is a symlink to CLAUDE.md": {
			map[string]string{"AGENTS.md": "-> CLAUDE.md", "CLAUDE.md": "x"}, []Guide{{"AGENTS.md", "CLAUDE.md"}},
		},
		"only imports": {
			map[string]string{"CLAUDE.md": "@docs/a.md\n@docs/b.md\n", "docs/a.md": "x", "docs/b.md": "y"},
			[]Guide{{"CLAUDE.md", "docs/a.md"}, {"CLAUDE.md", "docs/b.md"}},
		},
		"import with text": {
			map[string]string{"AGENTS.md": "x", "a/CLAUDE.md": "@../AGENTS.md\nUse tabs."},
			[]Guide{{"AGENTS.md", "AGENTS.md"}, {"a/CLAUDE.md", "a/CLAUDE.md"}},
		},
		"cycle":              {map[string]string{"AGENTS.md": "-> CLAUDE.md", "CLAUDE.md": "@AGENTS.md"}, nil},
		"target not in tree": {map[string]string{"CLAUDE.md": "-> /notes.md", "a/CLAUDE.md": "-> ../../notes.md", "notes.md": "x"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			tree, blobs := workspace.Tree{}, map[edict.Hash][]byte{}
			for path, text := range test.files {
				content, isSymlink := strings.CutPrefix(text, symlinkPrefix)
				file := workspace.File{Hash: edict.HashOf([]byte(content)), Size: int64(len(content))}
				if isSymlink {
					file.Mode = workspace.Symlink
				}
				tree[path] = file
				blobs[file.Hash] = []byte(content)
			}

			require.Equal(t, test.expected, ListGuides(tree, func(hash edict.Hash, _ int) []byte { return blobs[hash] }))
		})
	}
}
