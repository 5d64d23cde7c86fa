package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/support/testutil"
)

// pagePollInterval is how often a test polls the page. A shorter interval would starve the renderer.
const pagePollInterval = 40 * time.Millisecond

// browserTab is a page in Chromium. It accepts every dialog, and fails its test on any console error.
type browserTab struct {
	t   *testing.T
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

func openBrowser(t *testing.T) *browserTab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testutil.RequireProgram(t,
		"chromium")), chromedp.WindowSize(1280, 900),
		chromedp.Flag("accept-lang", "en"), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(harness.Timeout))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx))

	b := &browserTab{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	dialogs := chromedp.Events(ctx, page.JavascriptDialogOpening)
	go func() {
		for message, err := range messages {
			// Errors after the test has ended come from the court's shutdown.
			if t.Context().Err() == nil && (err != nil || message.Type == chromedp.ConsoleError || message.IsException()) {
				b.mu.Lock()
				b.errors = append(b.errors, fmt.Sprintln(message.Text, message.URL, err))
				b.mu.Unlock()
			}
		}
	}()
	go func() {
		for _, err := range dialogs {
			if err == nil {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}
		}
	}()
	t.Cleanup(func() { require.Empty(t, b.takeErrors(), "errors in the browser's console") })
	return b
}

func (b *browserTab) takeErrors() (errors []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	errors = b.errors
	b.errors = nil
	return errors
}

func (b *browserTab) runActions(description string, actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Timeout)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, actions...), description)
}

func (b *browserTab) navigate(address string) {
	b.t.Helper()
	b.runActions(address, chromedp.Navigate(address))
}

// evaluateOnElement waits until the page has loaded and selector is visible, and calls the JavaScript function on it.
func (b *browserTab) evaluateOnElement(selector, function string) (result string) {
	b.t.Helper()
	script := fmt.Sprintf(`(e => document.readyState == "complete" && e?.checkVisibility() && !e.closest("form[aria-busy]") ? (%s)(e) : "")(document.querySelector(%q))`, function, selector)
	require.Eventually(b.t, func() bool {
		result = b.evaluate(script)
		return result != ""
	}, harness.Timeout, pagePollInterval, "no %s", selector)
	return result
}

func (b *browserTab) click(selector string) {
	b.t.Helper()
	var x, y float64
	_, err := fmt.Sscan(b.evaluateOnElement(selector, `e => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return (box.x + box.width/2) + " " + (box.y + box.height/2);
	}`), &x, &y)
	require.NoError(b.t, err)
	b.runActions("click "+selector, chromedp.MouseClickXY(x, y))
}

// typeText appends text to a field. A trailing "\r" presses Enter.
func (b *browserTab) typeText(selector, text string) {
	b.t.Helper()
	b.evaluateOnElement(selector, `e => { e.focus(); getSelection().modify("move", "forward", "documentboundary"); return true }`)
	text, hasEnter := strings.CutSuffix(text, "\r")
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.t, err, selector)
	if hasEnter {
		b.runActions("Enter", chromedp.KeyEvent("\r"))
	}
}

// attachFile selects path in a file input, once the page has loaded.
func (b *browserTab) attachFile(selector, path string) {
	b.t.Helper()
	b.evaluateOnElement(selector, "() => true")
	b.runActions("attach", chromedp.SetUploadFiles(chromedp.JSPath(fmt.Sprintf("document.querySelector(%q)", selector)), []string{path}))
}

// evaluate returns the result of script as a string, or "" during navigation.
func (b *browserTab) evaluate(script string) (text string) {
	text, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	return text
}

// waitForText waits until the element at selector contains text.
func (b *browserTab) waitForText(selector, text string) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		assert.Contains(t, b.evaluate(fmt.Sprintf("document.querySelector(%q)?.innerText", selector)), text)
	}, harness.Timeout, pagePollInterval, selector)
}

// xssPayload sets window.xss if it is rendered as HTML.
const xssPayload = `<img src=x onerror="window.xss=1"><script>window.xss=1</script>`

func (b *browserTab) requireEscaped(selector string) {
	b.t.Helper()
	b.waitForText(selector, xssPayload)
	require.Equal(b.t, "undefined 0", b.evaluate(`window.xss + " " + document.querySelectorAll("main img, main script").length`))
}
