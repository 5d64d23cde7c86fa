//go:build !linux && !darwin

package workspace

import (
	"io/fs"
	"os"
)

const readFlags = os.O_RDONLY

// getFileStat has no ctime on this platform, so every file is read every time.
func getFileStat(info fs.FileInfo) fileStat { return fileStat{size: info.Size()} }
