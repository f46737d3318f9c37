package pdf

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// sandboxMemory is about what a sandbox takes before it opens a file.
const sandboxMemory = 20 << 20

// An engine compiles PDFium when it is first needed, and makes sandboxes from it.
type engine struct {
	initPool func(webassembly.Config) (pdfium.Pool, error)

	mu     sync.Mutex
	latest *compilation // nil before the first file
	pool   pdfium.Pool  // may be read once a compilation is done without an error

	inUse sync.RWMutex // read-locked while a sandbox exists

	// The library gives the allocator no word of which file a sandbox is for. So sandboxes
	// are made one at a time, under making, and nextMemory is that of the one being made.
	making     sync.Mutex
	nextMemory *memory
}

// A compilation is one try to compile PDFium.
type compilation struct {
	done chan struct{}
	err  error // may be read once done is closed
}

func (c *compilation) isDone() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func newEngine() engine { return engine{initPool: webassembly.Init} }

// start returns when PDFium is compiled, or ctx ends. Compiling cannot be interrupted,
// so it goes on in the background. After a failure, the next call tries again.
func (e *engine) start(ctx context.Context) error {
	e.mu.Lock()
	c := e.latest
	if c == nil || c.isDone() && c.err != nil {
		c = &compilation{done: make(chan struct{})}
		e.latest = c
		go func() {
			c.err = e.compile()
			close(c.done)
		}()
	}
	e.mu.Unlock()
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// compile takes several seconds, so the machine code is kept in the user's cache folder.
// A cache that is missing, damaged or cannot be written costs only that time.
func (e *engine) compile() error {
	runtime := wazero.NewRuntimeConfig().WithCloseOnContextDone(true).
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling)
	if dir, err := os.UserCacheDir(); err == nil {
		dir = filepath.Join(dir, "troupe", "pdf")
		if cache, err := wazero.NewCompilationCacheWithDir(dir); err == nil {
			if e.newPool(runtime.WithCompilationCache(cache)) == nil {
				return nil
			}
			_ = os.RemoveAll(dir) // so that the next run writes a sound one
		}
	}
	if err := e.newPool(runtime); err != nil {
		return fmt.Errorf("%w: %w", ErrCannotStart, err)
	}
	return nil
}

func (e *engine) newPool(runtime wazero.RuntimeConfig) (err error) {
	e.pool, err = e.initPool(webassembly.Config{
		Context:       experimental.WithMemoryAllocator(context.Background(), e),
		RuntimeConfig: runtime,
		FSConfig:      wazero.NewFSConfig(), // no files: the default is all of them
		Stdout:        io.Discard,
		Stderr:        io.Discard,
		MaxTotal:      -1, // the budget bounds them
	})
	return err
}

// close frees the compiled code, unless it is still being compiled or used.
func (e *engine) close() {
	if !e.inUse.TryLock() {
		return
	}
	defer e.inUse.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.latest; c != nil && c.isDone() && c.err == nil {
		_ = e.pool.Close() // it fails only if it is closed already
	}
}

// withSandbox calls use with a new sandbox, whose calls fail once meter has an error. The
// meter must refuse to count more than most bytes.
func (e *engine) withSandbox(meter *budget.Meter, most int, use func(pdfium.Pdfium) error) error {
	memory, err := newMemory(meter, most)
	if err != nil {
		return err
	}
	defer memory.release() // after use has returned, and after the sandbox is killed
	e.inUse.RLock()
	defer e.inUse.RUnlock()
	e.making.Lock()
	e.nextMemory = memory
	sandbox, err := e.pool.GetInstanceWithContext(meter.Context())
	e.nextMemory = nil
	e.making.Unlock()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCannotStart, err)
	}
	// Kill is the library's only way to interrupt a call. It also drops the sandbox without
	// running more of its code, so it serves for the ordinary end too.
	kill := sync.OnceFunc(func() { _ = sandbox.Kill() })
	defer kill()
	defer context.AfterFunc(meter.Context(), kill)()
	return use(sandbox)
}

// Allocate implements experimental.MemoryAllocator.
func (e *engine) Allocate(_, _ uint64) experimental.LinearMemory { return e.nextMemory }
