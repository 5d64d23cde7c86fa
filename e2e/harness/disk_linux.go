package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
)

const mountNamespaceEnv = "SANSHENG_TEST_OWN_MOUNTS"

// WithSmallDisk calls body with a directory on a private file system of the given size. t must be a top-level test: it runs
// again in a child process, which mounts a tmpfs in its own mount namespace.
func WithSmallDisk(t *testing.T, megabytes int, body func(dir string)) {
	if os.Getenv(mountNamespaceEnv) == t.Name() {
		dir := t.TempDir()
		require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dm", megabytes)))
		t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
		body(dir)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	child.Env = append(os.Environ(), mountNamespaceEnv+"="+t.Name(), programsDirEnv+"="+filepath.Dir(BuildProgram(t, "worker")))
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	var output syncBuffer
	child.Stdout, child.Stderr = &output, &output
	testutil.SkipOnError(t, child.Start())
	err := child.Wait()
	t.Log(output.String())
	require.NoError(t, err)
}
