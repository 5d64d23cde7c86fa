package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/chaos"
	"sansheng/e2e/harness"
)

func newKillWorkerFault(run *chaos.Run) chaos.Fault {
	return chaos.Fault{Name: "kill -9 of a worker", Inject: func() { run.PickWorker().Process.Kill() }}
}

func TestChaosFleet(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	cluster := harness.NewCluster(t)
	run := chaos.New(t, harness.GetTestSize(t, 8, 200))
	cluster.ConfigureCourt(run.Court)
	run.UseCommands = true
	for range 3 {
		run.Workers = append(run.Workers, run.Court.NewMachine().StartWorkerNode())
	}
	faults := []chaos.Fault{
		newKillWorkerFault(run),
		{Name: "kill -9 of Temporal", Inject: func() {
			cluster.KillTemporal()
			run.SleepRandom(time.Second)
			cluster.StartTemporal()
		}},
		{Name: "crash of PostgreSQL", Inject: func() {
			cluster.StopPostgres()
			run.SleepRandom(2 * time.Second)
			cluster.StartPostgres()
		}},
	}
	if harness.IsLongRun() { // recovery from these two faults is slow: it waits for Temporal's timeouts
		faults = append(faults,
			chaos.Fault{Name: "loss of a worker with its home", Inject: func() {
				worker := run.PickWorker()
				worker.Process.Kill()
				require.NoError(t, os.RemoveAll(worker.Home))
			}},
			chaos.Fault{Name: "freeze of a worker", Inject: func() {
				worker := run.PickWorker().Process.Signal(syscall.SIGSTOP)
				run.SleepRandom(24 * time.Second)
				worker.Signal(syscall.SIGCONT)
			}})
	}
	run.Execute(faults...)
	for _, worker := range run.Workers {
		worker.WaitUntil("the working directories are removed", func() bool { return len(listWorkDirs(worker.Court)) == 0 })
	}
}

func TestChaosEmbedded(t *testing.T) {
	t.Parallel()
	harness.WithSmallDisk(t, 256, func(disk string) {
		run := chaos.New(t, harness.GetTestSize(t, 8, 200))
		c := run.Court
		c.Home = filepath.Join(disk, "home")
		c.Env["SANSHENG_HOME"] = c.Home
		c.WriteFile("large.txt", strings.Repeat("more than the store has room for\n", 1<<20))
		worker := c.StartWorkerNode()
		run.Workers = []*harness.WorkerNode{worker}

		const diskFullMessage = "is full; free some space"
		withFullDisk := func(action func()) func() {
			return func() {
				warningCount := strings.Count(worker.Process.Stderr(), diskFullMessage)
				fillerFile := fillDisk(t, disk)
				c.WaitUntil("the worker logs that the disk is full", func() bool {
					return strings.Count(worker.Process.Stderr(), diskFullMessage) > warningCount
				})
				action()
				require.NoError(t, os.Remove(fillerFile))
				worker.EnsureRunning()
				time.Sleep(3 * time.Second) // the worker logs diskFullMessage again only after it has detected free space
			}
		}
		run.Execute(newKillWorkerFault(run),
			chaos.Fault{Name: "full disk", Inject: withFullDisk(func() {
				require.Contains(t, c.Run(exitFailed, "issue", "Read this", "--file", "large.txt", "--detach").Stderr(), diskFullMessage)
			})},
			chaos.Fault{Name: "kill -9 on a full disk", Inject: withFullDisk(func() {
				worker.Process.Kill()
				if !worker.EnsureRunning() {
					require.Contains(t, worker.Process.Stderr(), diskFullMessage)
				}
			})})
	})
}

// fillDisk uses all the free space on disk, and returns the path of the filler file.
func fillDisk(t *testing.T, disk string) string {
	fillerFile, err := os.Create(filepath.Join(disk, "filler"))
	require.NoError(t, err)
	defer fillerFile.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = fillerFile.Write(chunk)
	}
	require.ErrorIs(t, err, syscall.ENOSPC)
	return fillerFile.Name()
}
