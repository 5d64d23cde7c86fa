package workspace

import (
	"io/fs"
	"os"
	"syscall"
)

// Without O_NONBLOCK, opening a FIFO waits for a writer.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func getFileStat(info fs.FileInfo) fileStat {
	stat := info.Sys().(*syscall.Stat_t)
	return fileStat{inode: stat.Ino, ctime: stat.Ctim.Nano(), size: stat.Size, isHardLinked: stat.Nlink > 1}
}
