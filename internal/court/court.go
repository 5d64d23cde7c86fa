// Package court implements every user operation. The CLI and the other front ends only call this package.
//
//	view, err := c.Edicts.Issue(ctx, court.Request{Text: "write a TODO tool"})
//	view, err = c.Edicts.Follow(ctx, view.ID, 0, onUpdate)
//
// Reads need only the store. The first operation that changes an edict's state connects to Temporal, and starts it if
// necessary.
package court

import (
	"context"

	"go.temporal.io/sdk/client"

	"sansheng/internal/config"
	"sansheng/internal/engine"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/router"
)

// EngineMode is the capability that an operation requires of the engine.
type EngineMode int

// ModeControl changes edict states without calling any model. ModeExecute also runs edicts.
const (
	ModeControl EngineMode = iota + 1
	ModeExecute
)

// Engine is Temporal and its workers, in this process or another.
type Engine interface {
	// Connect returns a Temporal client. It starts the engine in this process if no other process runs it.
	Connect(ctx context.Context, mode EngineMode) (client.Client, error)
	// IsRemote reports whether another process will do the work, with settings that this process cannot read.
	IsRemote() bool
	// HasLongRunningWorker reports whether work continues after this command exits.
	HasLongRunningWorker() bool
}

// Dependencies holds what the services are built from.
type Dependencies struct {
	*snapshot.Reader
	Settings *config.Settings
	Engine   Engine
	Caller   *router.Caller
	// Progress tracks the activities that are running in this process.
	Progress *engine.ProgressTracker
	// HomeID identifies the home directory.
	HomeID string
}

// Court is the set of services. It is safe for concurrent use.
type Court struct {
	Settings *config.Settings
	Engine   Engine
	Progress *engine.ProgressTracker
	HomeID   string

	Records   *RecordService
	Artifacts *ArtifactService
	Agents    *AgentService
	Skills    *SkillService
	Officials *OfficialService
	Workflows *WorkflowService
	Sessions  *SessionService
	Templates *TemplateService
	Edicts    *EdictService
	Briefings *BriefingService
	Schedules *ScheduleService
	Orgs      *OrgService
	Memory    *MemoryService
	Audiences *AudienceService
	Debates   *DebateService
	Uploads   *UploadService
	Imports   *ImportService
	Admin     *AdminService

	Repositories *RepositoryService
}

// New builds the services. Each service depends only on the services that are built before it.
func New(deps Dependencies) *Court {
	c := &Court{Settings: deps.Settings, Engine: deps.Engine, Progress: deps.Progress, HomeID: deps.HomeID}
	c.Records = &RecordService{store: deps.Store, reader: deps.Reader, progress: deps.Progress}
	c.Artifacts = &ArtifactService{store: deps.Store, reader: deps.Reader, settings: deps.Settings}
	c.Agents = &AgentService{calls: deps.Store.Calls, settings: deps.Settings}
	c.Skills = &SkillService{orgStore: deps.Store.Orgs, settings: deps.Settings, agents: c.Agents}
	c.Officials = &OfficialService{
		store: deps.Store, reader: deps.Reader, engine: deps.Engine, homeID: deps.HomeID,
		records: c.Records, agents: c.Agents,
	}
	c.Workflows = &WorkflowService{store: deps.Store, engine: deps.Engine}
	inputs := &inputService{store: deps.Store, reader: deps.Reader, homeID: deps.HomeID}
	c.Sessions = &SessionService{store: deps.Store, engine: deps.Engine, agents: c.Agents, workflows: c.Workflows}
	c.Templates = &TemplateService{store: deps.Store, reader: deps.Reader, settings: deps.Settings}
	c.Edicts = &EdictService{
		store: deps.Store, reader: deps.Reader, settings: deps.Settings, engine: deps.Engine, caller: deps.Caller, homeID: deps.HomeID,
		records: c.Records, artifacts: c.Artifacts, agents: c.Agents, workflows: c.Workflows, inputs: inputs, sessions: c.Sessions, templates: c.Templates,
	}
	c.Briefings = &BriefingService{store: deps.Store, settings: deps.Settings, caller: deps.Caller}
	c.Schedules = &ScheduleService{
		store: deps.Store, reader: deps.Reader, settings: deps.Settings, engine: deps.Engine,
		records: c.Records, workflows: c.Workflows, templates: c.Templates, edicts: c.Edicts, briefings: c.Briefings,
	}
	c.Orgs = &OrgService{
		store: deps.Store, reader: deps.Reader, caller: deps.Caller,
		records: c.Records, skills: c.Skills, inputs: inputs, edicts: c.Edicts, schedules: c.Schedules,
	}
	c.Memory = &MemoryService{notes: deps.Store.Memory, agents: c.Agents, orgs: c.Orgs}
	c.Audiences = &AudienceService{
		store: deps.Store, reader: deps.Reader, caller: deps.Caller,
		records: c.Records, agents: c.Agents, officials: c.Officials, inputs: inputs, sessions: c.Sessions, edicts: c.Edicts,
	}
	c.Debates = &DebateService{store: deps.Store, caller: deps.Caller, agents: c.Agents, edicts: c.Edicts}
	c.Uploads = &UploadService{store: deps.Store, settings: deps.Settings}
	c.Repositories = &RepositoryService{
		store: deps.Store, reader: deps.Reader, settings: deps.Settings, homeID: deps.HomeID, records: c.Records, uploads: c.Uploads,
	}
	c.Imports = &ImportService{store: deps.Store, settings: deps.Settings, skills: c.Skills, uploads: c.Uploads}
	c.Admin = &AdminService{store: deps.Store, settings: deps.Settings, engine: deps.Engine, caller: deps.Caller, agents: c.Agents}
	c.Schedules.orgJobHandler = jobHandler{validate: c.Orgs.validateOrgJob, run: c.Orgs.runOrgJob}
	return c
}
