// Package skills stores the skills of a court, in the Agent Skills format: shared in skills/NAME, or one agent's in
// agents/ID/skills/NAME.
//
//	library := skills.Open(home)
//	_, err := library.Add(ctx, skills.AddRequest{Source: "https://example.com/kit.git#v2:skills/pdf"})
//	usable, err := library.ListForAgent("hubu")
//	files, err := usable[0].ReadFiles()
//
// A skill is text and files. Nothing in one, including allowed-tools, affects an agent's permissions.
package skills

import (
	"time"

	"sansheng/internal/edict"
)

// ManifestFile is the file that makes a directory a skill.
const ManifestFile = "SKILL.md"

// Skill is one directory of the library.
type Skill struct {
	// Name is the directory's name, regardless of the front matter.
	Name        string `json:"name"`
	Description string `json:"description"`
	// Agent is empty for a shared skill.
	Agent edict.AgentID `json:"agent,omitempty"`
	Dir   string        `json:"dir"`
	// Digest covers the path and content of every file.
	Digest edict.Hash `json:"digest,omitempty"`
	// Origin is nil for a skill that was written locally.
	Origin *Origin `json:"origin,omitempty"`
	// Edited is set if the files no longer match Origin.Digest. The skill still loads.
	Edited bool `json:"edited,omitempty"`
	// ErrorMessage is the English text of Err, the reason that the skill does not load.
	ErrorMessage string `json:"problem,omitempty"`
	Err          error  `json:"-"`
}

// Origin is where a skill was installed from.
type Origin struct {
	// Source is the user's input without any credentials.
	Source string `json:"source"`
	// Author is set if an organisation wrote the skill.
	Author *Author `json:"author,omitempty"`
	// Path is the skill's directory within the source, if it is not the source's root.
	Path   string `json:"path,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Digest pins the files as they were installed.
	Digest      edict.Hash `json:"digest"`
	InstalledAt time.Time  `json:"time"`
	// Description is the user's, which replaces the skill's own.
	Description string `json:"description,omitempty"`
}

// File is one file of a skill.
type File struct {
	// Path is relative, with slashes. The manifest's is [ManifestFile], regardless of its case on disk.
	Path       string `json:"path"`
	Data       []byte `json:"data"`
	Executable bool   `json:"executable,omitempty"`
}
