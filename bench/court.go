package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing/fstest"
	"time"

	"golang.org/x/sync/errgroup"

	"sansheng/bench/benchutil"
	"sansheng/bench/provider"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
)

// settingsTemplate raises the concurrency limit and the daily budget, which a large run would hit and which the peers do not
// have. All other settings keep their defaults.
const settingsTemplate = `sync: %s
providers:
  default: {concurrency: 10000}
budget:
  day: {calls: 1000000, tokens: 10000000000}
`

// submitConcurrency is the number of clients that post edicts at the same time.
const submitConcurrency = 32

// court is Sansheng: the built worker, driven through its API and its CLI.
type court struct {
	*process
	programs      benchutil.ProgramPaths
	dir, syncMode string
	home          config.Home
	env           []string
	url, token    string
	client        *http.Client
	// The store is opened only to verify results, after timing has stopped.
	store    *store.Store
	edictIDs sync.Map
}

func newCourt(paths benchutil.ProgramPaths, dir, syncMode string, env []string) *court {
	home := filepath.Join(dir, "home")
	return &court{
		programs: paths, dir: dir, syncMode: cmp.Or(syncMode, "full"), home: config.Home(home),
		env:    append(env, "SANSHENG_HOME="+home, "SANSHENG_LISTEN=127.0.0.1:0", "SANSHENG_MODEL="+fake.ModelName),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: submitConcurrency}},
	}
}

func (c *court) start(ctx context.Context) (description string, err error) {
	if err := cmp.Or(c.home.Prepare(), config.WriteText(c.home.Path("config.yaml"), fmt.Appendf(nil, settingsTemplate, c.syncMode))); err != nil {
		return "", err
	}
	command := exec.Command(c.programs.Worker)
	command.Dir, command.Env = c.dir, c.env
	var ready atomic.Bool
	if c.process, err = startProcess(command, func(string) { ready.Store(true) }); err != nil {
		return "", err
	}
	if err := c.waitUntil(ctx, time.Millisecond, func() (bool, error) { return ready.Load(), nil }); err != nil {
		return "", err
	}
	var env map[string]string
	err = c.runStarter(ctx, &env, "env")
	c.url, c.token = env["SANSHENG_URL"], env["SANSHENG_TOKEN"]
	return "embedded Temporal, sync: " + c.syncMode, err
}

func (c *court) kill() {
	c.process.kill()
	if c.store != nil {
		_ = c.store.Close() // read-only use, so nothing can be lost
		c.store = nil
	}
}

// runStarter runs the CLI with --json, and decodes its output into value.
func (c *court) runStarter(ctx context.Context, value any, args ...string) error {
	command := exec.CommandContext(ctx, c.programs.Starter, append(args, "--json")...)
	var stderr bytes.Buffer
	command.Dir, command.Env, command.Stderr = c.dir, c.env, &stderr
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("starter %s: %w: %s", args[0], err, stderr.Bytes()[max(stderr.Len()-200, 0):])
	}
	return json.Unmarshal(output, value)
}

// callAPI sends an API request, and decodes the response into value unless value is nil.
func (c *court) callAPI(ctx context.Context, method, path string, body map[string]string, value any) error {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // a map of strings always encodes
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %.200s", method, path, response.Status, responseBody)
	}
	if err != nil || value == nil {
		return err
	}
	return json.Unmarshal(responseBody, value)
}

type edictRef struct{ ID edict.ID }

func (c *court) submit(ctx context.Context, _ edict.Plan, ids ...string) error {
	var group errgroup.Group
	group.SetLimit(submitConcurrency)
	for _, id := range ids {
		group.Go(func() error {
			var response edictRef
			err := c.callAPI(ctx, http.MethodPost, "/api/v1/edicts", map[string]string{"text": provider.FormatJobText(id)}, &response)
			c.edictIDs.Store(id, response.ID)
			return err
		})
	}
	return group.Wait()
}

func (c *court) getEdictID(id string) edict.ID {
	found, _ := c.edictIDs.Load(id)
	return found.(edict.ID)
}

func (c *court) submitRecurring(ctx context.Context, _ edict.Plan, job string, runIndex int) (string, error) {
	if runIndex == 0 {
		if err := c.runStarter(ctx, new(any), "schedule", "add", job, "--at", "0 0 29 2 *", provider.FormatJobText(job)); err != nil {
			return "", err
		}
	}
	var response edictRef
	err := c.runStarter(ctx, &response, "schedule", "run", job, "--detach")
	c.edictIDs.Store(job, response.ID)
	return job, err
}

func (c *court) waitForJobs(ctx context.Context) error {
	path := "/api/v1/edicts?limit=1&state="
	for _, state := range edict.WorkingStates {
		path += string(state) + ","
	}
	return c.waitUntil(ctx, 20*time.Millisecond, func() (bool, error) {
		var page struct{ Edicts []edictRef }
		err := c.callAPI(ctx, http.MethodGet, path, nil, &page)
		return len(page.Edicts) == 0, err
	})
}

func (c *court) pause(ctx context.Context, id string) error {
	return c.callAPI(ctx, http.MethodPost, fmt.Sprintf("/api/v1/edicts/%s/pause", c.getEdictID(id)), map[string]string{}, nil)
}

func (c *court) resume(string) error { return nil }

func (c *court) getFiles(ctx context.Context, id string) (_ fs.FS, err error) {
	if c.store == nil {
		if c.store, err = store.OpenSQLite(ctx, c.home.DataPath("store.db")); err != nil {
			return nil, err
		}
	}
	record, err := c.store.GetRecord(ctx, c.getEdictID(id))
	if err != nil {
		return nil, err
	}
	if record.State != edict.Done {
		return nil, fmt.Errorf("%s is %s: %s", id, record.State, record.Reason)
	}

	merged, err := snapshot.NewReader(c.store).Open(ctx, record).OpenWorkspace()
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	for path := range merged.Tree() {
		content, err := merged.Read(ctx, path)
		if err != nil {
			return nil, err
		}
		files[path] = &fstest.MapFile{Data: content}
	}
	return files, nil
}
