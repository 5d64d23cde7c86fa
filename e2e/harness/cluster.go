package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"sansheng/internal/support/testutil"
)

// Cluster runs the services of docker-compose.yml as local processes: PostgreSQL, and a Temporal server that uses it. The
// schema script and the server's dynamic configuration are read from that file.
type Cluster struct {
	// TemporalAddress is the host and port of the frontend service.
	TemporalAddress string

	launcher        *Court
	repositoryRoot  string
	postgresDir     string
	postgresURL     *url.URL
	temporalProcess *Process
}

// composeFile is the part of docker-compose.yml that also runs outside a container.
type composeFile struct {
	Services struct {
		Schema struct{ Entrypoint, Command []string }
	}
	Configs struct{ Dynamic struct{ Content string } }
}

// NewCluster starts both servers, empty, on loopback.
func NewCluster(t testing.TB) *Cluster {
	testutil.RequireProgram(t, "pg_ctl")
	cluster := &Cluster{repositoryRoot: filepath.Dir(runGo(t, "env", "GOMOD"))}
	var file composeFile
	source, err := os.ReadFile(filepath.Join(cluster.repositoryRoot, "docker-compose.yml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(source, &file))

	// Under root PostgreSQL runs as another user, who cannot access t.TempDir.
	cluster.postgresDir, err = os.MkdirTemp("", "sansheng-postgres-")
	require.NoError(t, err)
	cluster.launcher = &Court{T: t, Dir: t.TempDir()}
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(cluster.postgresDir)) })
	t.Cleanup(cluster.StopPostgres)
	cluster.postgresURL, err = url.Parse(cluster.runPostgresScript("start"))
	require.NoError(t, err)

	password, _ := cluster.postgresURL.User.Password()
	cluster.launcher.WriteFile("password", password)
	cluster.launcher.WriteFile("pgpass", "*:*:*:postgres:"+password+"\n")
	cluster.launcher.WriteFile("dynamic.yaml", file.Configs.Dynamic.Content)
	require.NoError(t, os.Symlink(buildTemporalProgram(t, "sql"), cluster.launcher.resolvePath("temporal-sql-tool")))
	cluster.launcher.Env = map[string]string{
		"PATH": cluster.launcher.Dir + string(os.PathListSeparator) + os.Getenv("PATH"), "PASSWORD_FILE": cluster.launcher.resolvePath("password"),
		"SQL_PLUGIN": "postgres12", "SQL_HOST": "127.0.0.1", "SQL_PORT": cluster.postgresURL.Port(), "SQL_USER": "postgres",

		"DB": "postgres12", "POSTGRES_SEEDS": "127.0.0.1", "DB_PORT": cluster.postgresURL.Port(), "POSTGRES_USER": "postgres", "POSTGRES_PWD": password,
		"BIND_ON_IP": "127.0.0.1", "TEMPORAL_BROADCAST_ADDRESS": "127.0.0.1", "FRONTEND_HTTP_PORT": allocatePort(),
		"DYNAMIC_CONFIG_FILE_PATH": cluster.launcher.resolvePath("dynamic.yaml"), "LOG_LEVEL": "error",
	}
	for _, service := range []string{"FRONTEND", "HISTORY", "MATCHING", "WORKER"} {
		cluster.launcher.Env[service+"_GRPC_PORT"] = allocatePort()
		cluster.launcher.Env[service+"_MEMBERSHIP_PORT"] = allocatePort()
	}
	cluster.TemporalAddress = "127.0.0.1:" + cluster.launcher.Env["FRONTEND_GRPC_PORT"]
	schema := file.Services.Schema
	schemaScript := strings.ReplaceAll(schema.Command[0], "$$", "$") // Compose escapes $ by doubling it
	cluster.launcher.Launch(exec.Command(schema.Entrypoint[0], append(schema.Entrypoint[1:], schemaScript)...)).RequireExitCode(0)
	cluster.StartTemporal()
	return cluster
}

var buildTemporal = newBuildOnce("go.temporal.io/server/cmd/server", "go.temporal.io/server/cmd/tools/sql")

// buildTemporalProgram returns the path of Temporal's server or schema tool, built at the version in go.mod.
func buildTemporalProgram(t testing.TB, name string) string {
	require.NoError(t, buildTemporal())
	return filepath.Join(binDir, name)
}

func runGo(t testing.TB, args ...string) string {
	var stderr strings.Builder
	command := exec.Command("go", args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	require.NoError(t, err, stderr.String())
	return strings.TrimSpace(string(stdout))
}

var allocatedPorts sync.Map

// allocatePort returns a free port below the ephemeral range, so that it is still free when a process restarts. The port
// must also be below 32768, because Temporal stores ports as signed 16-bit integers.
func allocatePort() string {
	const firstPort, portCount = 20_000, 12_000
	for {
		port := fmt.Sprint(firstPort + mathrand.IntN(portCount))
		if _, allocated := allocatedPorts.LoadOrStore(port, true); allocated {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			return port
		}
	}
}

func (c *Cluster) runPostgresScript(subcommand string) string {
	command := exec.Command(filepath.Join(c.repositoryRoot, ".ci", "postgres"), subcommand, c.postgresDir)
	return strings.TrimSpace(c.launcher.Launch(command).RequireExitCode(0).Stdout())
}

// StopPostgres stops PostgreSQL without a checkpoint, as a crash would.
func (c *Cluster) StopPostgres() { c.runPostgresScript("stop") }

// StartPostgres restarts PostgreSQL on the same port.
func (c *Cluster) StartPostgres() { c.runPostgresScript("restart") }

// KillTemporal sends SIGKILL to the Temporal server.
func (c *Cluster) KillTemporal() { c.temporalProcess.Kill() }

// StartTemporal starts the server unless it is running, and returns once it responds.
func (c *Cluster) StartTemporal() {
	if c.temporalProcess != nil && !c.temporalProcess.HasExited() {
		return
	}
	c.temporalProcess = c.launcher.Launch(exec.Command(buildTemporalProgram(c.launcher.T, "server"), "--allow-no-auth", "start"))
	conn, err := grpc.NewClient("passthrough:///"+c.TemporalAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(c.launcher.T, err)
	defer conn.Close()
	c.launcher.WaitUntil("Temporal responds", func() bool {
		require.False(c.launcher.T, c.temporalProcess.HasExited(), "Temporal has stopped")
		conn.ResetConnectBackoff()
		_, err := workflowservice.NewWorkflowServiceClient(conn).GetSystemInfo(context.Background(), &workflowservice.GetSystemInfoRequest{})
		return err == nil
	})
}

// ConfigureCourt points court at an empty database, and at a namespace that does not exist yet.
func (c *Cluster) ConfigureCourt(court *Court) {
	name := "fleet_" + strings.ToLower(rand.Text())
	conn, err := pgx.Connect(court.T.Context(), c.postgresURL.String())
	require.NoError(court.T, err)
	defer conn.Close(court.T.Context())
	_, err = conn.Exec(court.T.Context(), "CREATE DATABASE "+name)
	require.NoError(court.T, err)
	databaseURL := *c.postgresURL
	databaseURL.Path = "/" + name
	databaseURL.User = url.User(databaseURL.User.Username())
	court.Env["SANSHENG_DATABASE_URL"] = databaseURL.String() + "&passfile=" + url.QueryEscape(c.launcher.resolvePath("pgpass"))
	court.Env["SANSHENG_TEMPORAL"] = "external"
	court.Env["TEMPORAL_ADDRESS"] = c.TemporalAddress
	court.Env["TEMPORAL_NAMESPACE"] = name
}
