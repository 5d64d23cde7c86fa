package convert

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"sansheng/internal/i18n"
)

const (
	maxPDFMemory        = 512 << 20
	maxPDFRetainedBytes = 16 << 20
	maxConcurrentPDFs   = 2
)

var cacheDir atomic.Pointer[string]

// SetCacheDir sets the directory that caches the compiled PDF engine, so that only the first process to read a PDF spends
// seconds compiling it. dir holds machine code, so it must be writable only by the user.
func SetCacheDir(dir string) { cacheDir.Store(&dir) }

// loadPDFEngine compiles PDFium on first use. It runs as WebAssembly without access to the machine's files or network.
var loadPDFEngine = sync.OnceValues(func() (pdfium.Pool, error) {
	const wasmPage = 64 << 10
	runtime := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxPDFMemory / wasmPage).
		WithCloseOnContextDone(true)
	start := func(runtime wazero.RuntimeConfig) (pdfium.Pool, error) {
		return webassembly.Init(webassembly.Config{
			MaxTotal: maxConcurrentPDFs, RuntimeConfig: runtime, Stdout: io.Discard, Stderr: io.Discard,
			FSConfig: wazero.NewFSConfig().WithFSMount(buildFallbackFontFS(), "/"),
		})
	}
	// If the cache is full, read-only or corrupt, compile without it.
	if dir := cacheDir.Load(); dir != nil {
		if cache, err := wazero.NewCompilationCacheWithDir(*dir); err == nil {
			if pool, err := start(runtime.WithCompilationCache(cache)); err == nil {
				return pool, nil
			}
		}
	}
	return start(runtime)
})

// pdfDocument is an open PDF. PDFium retains all that it has read, including images, until the document is closed.
type pdfDocument struct {
	*io.SectionReader
	engine    pdfium.Pdfium
	handle    references.FPDF_DOCUMENT
	bytesRead int // bytes read since it was opened
}

func (d *pdfDocument) Read(p []byte) (int, error) {
	d.bytesRead += len(p)
	return d.SectionReader.Read(p)
}

func (d *pdfDocument) open() error {
	opened, err := d.engine.OpenDocument(&requests.OpenDocument{FileReader: d, FileReaderSize: d.Size()})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return i18n.AttachEncrypted.Err()
	} else if err != nil {
		return wrapParseError(err)
	}
	d.handle, d.bytesRead = opened.Document, 0
	return nil
}

// reopenIfLarge reopens the document, to release memory, once bytesRead reaches maxPDFRetainedBytes.
func (d *pdfDocument) reopenIfLarge() error {
	if d.bytesRead < maxPDFRetainedBytes {
		return nil
	}
	if _, err := d.engine.FPDF_CloseDocument(&requests.FPDF_CloseDocument{Document: d.handle}); err != nil {
		return wrapParseError(err)
	}
	return d.open()
}
