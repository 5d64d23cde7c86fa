package edict

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"sansheng/internal/i18n"
)

// ID identifies an edict and its workflow.
type ID string

var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Validate rejects an ID that is unsafe in a file name, a header or a URL.
func (id ID) Validate() error {
	if !idPattern.MatchString(string(id)) {
		return i18n.BadID.Invalid(id)
	}
	return nil
}

// NewUsageScopeID returns a new ID under which to account for model calls that belong to no edict.
func NewUsageScopeID(stage Stage) ID {
	return ID("_" + string(stage) + "-" + strings.ToLower(rand.Text()[:10]))
}

// IsUsageScope reports whether id is from [NewUsageScopeID]. No edict ID has the same prefix.
func (id ID) IsUsageScope() bool { return strings.HasPrefix(string(id), "_") }

// AgentID identifies an office or a ministry.
type AgentID string

// The agents that the rules refer to. Ministries are data, and appear nowhere in the code.
const (
	Emperor  AgentID = "emperor"
	Taizi    AgentID = "taizi"
	Zhongshu AgentID = "zhongshu"
	Menxia   AgentID = "menxia"
	Shangshu AgentID = "shangshu"
	Zaochao  AgentID = "zaochao" // writes the briefing
)

// StepID identifies a step within its plan.
type StepID string

// Stage is the kind of work that a model is asked for.
type Stage string

// The stages of an edict.
const (
	StageDraft   Stage = "draft"
	StageReview  Stage = "review"
	StageExecute Stage = "execute"
	StageInspect Stage = "inspect"
)

// The stages of model calls that belong to no edict.
const (
	StageTriage   Stage = "triage"
	StageAudience Stage = "audience"
	StageDebate   Stage = "debate"
	StageBriefing Stage = "brief"
)

// Hash is the content address of a blob in the store. The empty hash means no blob.
type Hash string

// HashOf returns the content address of data.
func HashOf(data []byte) Hash {
	sum := sha256.Sum256(data)
	return Hash(hex.EncodeToString(sum[:]))
}

// MaxTextBytes limits an edict's text, and each amendment or answer. It is larger than a model's context window, and fits in
// one Temporal payload.
const MaxTextBytes = 1 << 20

// ValidateText rejects text that is blank, longer than [MaxTextBytes] or not valid UTF-8.
func ValidateText(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return i18n.EmptyEdict.Invalid()
	case len(text) > MaxTextBytes:
		return i18n.TextTooLong.Invalid(len(text), MaxTextBytes)
	case !utf8.ValidString(text):
		return i18n.TextNotUTF8.Invalid()
	}
	return nil
}

// PermissionMatrix maps each agent to the agents to which it may hand off work.
type PermissionMatrix map[AgentID][]AgentID

// Allows reports whether the agent `from` may hand off work to the agent `to`. The user may address any agent.
func (m PermissionMatrix) Allows(from, to AgentID) bool {
	return from == Emperor || slices.Contains(m[from], to)
}
