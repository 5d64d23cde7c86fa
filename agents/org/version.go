package org

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
)

// Version is one change to an organisation. Versions are immutable: a rollback creates a new one.
type Version struct {
	Number int           `json:"number"`
	Author edict.AgentID `json:"author"`
	Reason string        `json:"reason"`
	// Action is the method or the command that created the version.
	Action string    `json:"action"`
	Time   time.Time `json:"time"`
	// Edict is the edict in which the version was created, if any.
	Edict  edict.ID `json:"edict,omitempty"`
	Change Change   `json:"change"`
}

// Change holds the new value of each field that differs.
type Change struct {
	State    State     `json:"state,omitempty"`
	Lang     i18n.Lang `json:"lang,omitempty"`
	Intent   *string   `json:"intent,omitempty"`
	Charter  *Charter  `json:"charter,omitempty"`
	Master   *Grant    `json:"master,omitempty"`
	Members  []Member  `json:"agents,omitempty"`
	Retired  []string  `json:"retired,omitempty"`
	Pipeline *[]Stage  `json:"pipeline,omitempty"`
	// Reference has an entry with an empty hash for each removed file.
	Reference workspace.Tree `json:"reference,omitempty"`
	// InstalledSkills has the digest of each skill agent that the version installed, by name. Skills are in the court's
	// library and not in the chart, so [Replay] ignores it.
	InstalledSkills map[string]edict.Hash `json:"installed_skills,omitempty"`
}

// Diff returns the change that turns from into to.
func Diff(from, to *Chart) Change {
	change := Change{
		State: *cmp.Or(diffValue(from.State, to.State), new(State)), Lang: *cmp.Or(diffValue(from.Lang, to.Lang), new(i18n.Lang)),
		Intent: diffValue(from.Intent, to.Intent), Charter: diffValue(from.Charter, to.Charter), Master: diffValue(from.Master, to.Master),
		Pipeline: diffValue(append([]Stage{}, from.Pipeline...), append([]Stage{}, to.Pipeline...)), Reference: workspace.Tree{},
	}
	remaining := make(map[string]Member, len(from.Members))
	for _, member := range from.Members {
		remaining[member.ID] = member
	}
	for _, member := range to.Members {
		if !remaining[member.ID].equal(member) {
			change.Members = append(change.Members, member)
		}
		delete(remaining, member.ID)
	}
	change.Retired = slices.Sorted(maps.Keys(remaining))
	for _, path := range slices.Concat(from.Reference.Paths(), to.Reference.Paths()) {
		if from.Reference[path] != to.Reference[path] {
			change.Reference[path] = to.Reference[path]
		}
	}
	return change
}

// diffValue compares the JSON encodings of before and after, and returns after if they differ, or else nil.
func diffValue[T any](before, after T) *T {
	beforeJSON, _ := json.Marshal(before) // encoding a valid chart cannot fail
	afterJSON, _ := json.Marshal(after)
	if bytes.Equal(beforeJSON, afterJSON) {
		return nil
	}
	return &after
}

func (m Member) equal(o Member) bool {
	return m.ID == o.ID && m.Creator == o.Creator && m.Name == o.Name && m.Duty == o.Duty && m.Persona == o.Persona &&
		slices.Equal(m.Tools, o.Tools) && slices.Equal(m.Skills, o.Skills) && m.Budget == o.Budget
}

// Replay returns the chart that results from applying versions in order.
func Replay(id edict.OrgID, versions []Version) *Chart {
	c := &Chart{ID: id, Design: Design{Members: []Member{}, Pipeline: []Stage{}}, Reference: workspace.Tree{}}
	indexByID := map[string]int{}
	for _, version := range versions {
		change := version.Change
		c.Version = version.Number
		c.State = cmp.Or(change.State, c.State)
		c.Lang = cmp.Or(change.Lang, c.Lang)
		c.Intent = *cmp.Or(change.Intent, &c.Intent)
		c.Charter = *cmp.Or(change.Charter, &c.Charter)
		c.Master = *cmp.Or(change.Master, &c.Master)
		c.Pipeline = *cmp.Or(change.Pipeline, &c.Pipeline)
		for _, member := range change.Members {
			if _, known := indexByID[member.ID]; !known {
				indexByID[member.ID] = len(c.Members)
				c.Members = append(c.Members, member)
			}
			c.Members[indexByID[member.ID]] = member
		}
		for _, id := range change.Retired {
			c.Members[indexByID[id]].ID = "" // the slot stays, so that a rollback restores the member at the same index
		}
		maps.Copy(c.Reference, change.Reference)
	}
	c.Members = slices.DeleteFunc(c.Members, func(m Member) bool { return m.ID == "" })
	maps.DeleteFunc(c.Reference, func(_ string, file workspace.File) bool { return !file.Exists() })
	return c
}

// ListChangedParts names the parts of the chart that the change modifies. It is empty if nothing differs.
func (c Change) ListChangedParts() (parts []string) {
	add := func(changed bool, part string) {
		if changed {
			parts = append(parts, part)
		}
	}
	add(c.State != "", "state:"+string(c.State))
	add(c.Charter != nil || c.Intent != nil || c.Lang != "", "charter")
	add(c.Master != nil, masterID)
	for _, member := range c.Members {
		parts = append(parts, member.ID)
	}
	for _, id := range c.Retired {
		parts = append(parts, "-"+id)
	}
	add(c.Pipeline != nil, "pipeline")
	for _, path := range c.Reference.Paths() {
		add(c.Reference[path].Exists(), path)
		add(!c.Reference[path].Exists(), "-"+path)
	}
	for _, name := range slices.Sorted(maps.Keys(c.InstalledSkills)) {
		parts = append(parts, fmt.Sprintf("skill:%s@%.8s", name, c.InstalledSkills[name]))
	}
	return parts
}

// Restore resets the chart to earlier, within [Chart.WithEdit]. It does not undo the user's approval.
func (c *Chart) Restore(earlier *Chart) {
	if c.State != Active || earlier.State != Founding {
		c.State = earlier.State
	}
	c.Design, c.Reference = earlier.Design, earlier.Reference
}
