//go:build !linux && !darwin

package sandbox

import (
	"context"
	"runtime"

	"sansheng/internal/i18n"
)

func checkPlatform() error { return i18n.SandboxUnsupportedOS.Err(runtime.GOOS) }

func diagnoseHost() error { return checkPlatform() }

func (*job) execute(context.Context) (int, error) { return 0, checkPlatform() }
