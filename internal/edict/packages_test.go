package edict

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPackagesValidate(t *testing.T) {
	valid := Packages{
		Pip:   {"fastapi", "psycopg[binary, pool]>=3.2,<4", "python-jose[cryptography]", "Django == 5.*", "zope.interface~=7.0"},
		Npm:   {"express", "@types/node@^26", "zod@>=4 <5", "lodash.merge@latest"},
		Go:    {"github.com/google/uuid", "golang.org/x/text@v0.30.0", "gopkg.in/yaml.v3@latest"},
		Cargo: {"itoa", "serde[derive]@1", "tokio[rt-multi-thread, macros]@>=1.40, <2"},
	}
	require.NoError(t, valid.Validate())
	for ecosystem, specifiers := range map[Ecosystem][]string{
		Pip:   {"", "-e .", "--index-url=http://x", "git+https://x/y", "a @ https://x/a.whl", "./a", "a.whl", "a\n--pre", "a; true", "a b"},
		Npm:   {"user/repo", "a@npm:b", "a@file:.", "a@git+ssh://x", "a@user/repo", "-g", "a@..", "a@b.tgz", "$(id)"},
		Go:    {"fmt", "./a", "-x", "example.com/../a", "example.com/a@-x"},
		Cargo: {"--git", "a@path", "a/b"},
		"apt": {"curl"},
	} {
		for _, specifier := range specifiers {
			require.Error(t, Packages{ecosystem: {specifier}}.Validate(), "%s %q", ecosystem, specifier)
		}
	}
}

func TestMergePackages(t *testing.T) {
	earlier := Packages{Pip: {"pytest", "bcrypt>=5", "psycopg[binary]"}, Npm: {"@types/node@24", "@types/react"}, Go: {}}
	merged := MergePackages(earlier, nil, Packages{Pip: {"bcrypt<4.1", "psycopg", "pytest"}, Npm: {"@types/node@26"}})

	require.Equal(t, "pip: bcrypt<4.1, psycopg, psycopg[binary], pytest; npm: @types/node@26, @types/react", merged.String())
	require.Len(t, merged, 2)
	require.Equal(t, []string{"pytest", "bcrypt>=5", "psycopg[binary]"}, earlier[Pip])
	require.Nil(t, MergePackages(Packages{Go: {}}))
}
