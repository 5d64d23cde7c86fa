// Package inside is the init process of a Linux sandbox. The court starts its own binary in new namespaces with InitEnvVar
// in the environment, and sends a plan over file descriptor 3:
//
//	conn.Write(inside.Encode(steps))
//
// This package's init then executes the plan, runs the command and exits; main is never reached.
//
// After OpServe it handles requests, which are encoded like a plan and consist of OpRun and OpSignal steps. A request with OpRun
// carries two pipes, for the output and for the exit code. The step's Value becomes the soft RLIMIT_LOCKS, which the kernel
// ignores and every descendant inherits, so it identifies the command's processes even after they daemonize. The reply is
// ReadyMessage and the shell's PID.
//
// It must import nothing that is initialised later than syscall: not os, time, strings or x/sys/unix. Of the packages whose
// imports are ready, Go initialises the first by path, so one such import would run the initialisation of the whole program
// before every command. Therefore the court makes all the decisions, and this package makes only system calls.
package inside

// InitEnvVar is the environment variable that makes the binary a sandbox's init process.
const InitEnvVar = "SANSHENG_SANDBOX_INIT"

// ReadyMessage is the reply once the command runs. It carries the file descriptors of the sandbox's /proc and, after
// OpListen, of the proxy's listener. Any other reply is an error message.
const ReadyMessage = "\x00"

// ProxyPort is the port that OpListen binds on 127.0.0.1.
const ProxyPort = 28118

// Op is a kind of step.
type Op byte

// The steps. Paths are absolute, and have no symlink in them.
const (
	OpBindReadOnly  Op = iota // mount the host's Data at Path, read-only
	OpBindWritable            // the same, writable
	OpBindDevice              // the same, for a device
	OpBindScratch             // OpBindWritable, skipped unless Path is a directory
	OpMountOverlay            // add the entries of the directory Data to the read-only mount at Path, if the kernel can
	OpMakeDirectory           // make Path a directory
	OpHide                    // cover Path, if it exists, with an empty directory or file
	OpSymlink                 // make Path a symlink to Data
	OpWriteFile               // make Path a file that holds Data
	OpMountTmpfs              // mount a tmpfs at Path, with the options in Data
	OpMountDevpts             // mount a devpts at Path
	OpListen                  // open ProxyPort
	OpSetRlimit               // lower the limit of the Resource to Value
	OpLoadSeccomp             // load the seccomp program in Data
	OpSetEnv                  // add Data to the command's environment
	OpChdir                   // enter Path
	OpRun                     // run the script Data with the shell at Path
	OpServe                   // instead of OpRun: after ReadyMessage, serve requests until the socket closes
	OpSignal                  // in a request: send the signal Value to the PID Resource
)

// Step is one setup operation.
type Step struct {
	Op              Op
	Path, Data      string
	Resource, Value uint64
}

// Encode serializes steps with a length prefix.
func Encode(steps []Step) []byte {
	var body []byte
	for _, s := range steps {
		for _, n := range []uint64{uint64(s.Op), s.Resource, s.Value, uint64(len(s.Path)), uint64(len(s.Data))} {
			body = appendUint64(body, n)
		}
		body = append(append(body, s.Path...), s.Data...)
	}
	return append(appendUint64(nil, uint64(len(body))), body...)
}

const uint64Size = 8

func appendUint64(b []byte, n uint64) []byte {
	for i := range uint64Size {
		b = append(b, byte(n>>(8*i)))
	}
	return b
}

// message is consumed from the front. It comes from the same binary, so it is trusted to be well formed.
type message []byte

func (m *message) readBytes(n uint64) []byte {
	data := (*m)[:n]
	*m = (*m)[n:]
	return data
}

func (m *message) readUint64() (n uint64) {
	for i, b := range m.readBytes(uint64Size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (m *message) readSteps() (steps []Step) {
	for len(*m) > 0 {
		s := Step{Op: Op(m.readUint64()), Resource: m.readUint64(), Value: m.readUint64()}
		pathLength, dataLength := m.readUint64(), m.readUint64()
		s.Path, s.Data = string(m.readBytes(pathLength)), string(m.readBytes(dataLength))
		steps = append(steps, s)
	}
	return steps
}
