// Package page tests the extension's page in headless Chromium, against the built collector.
package page

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

const patience = time.Minute

type browser struct {
	t   *testing.T
	ctx context.Context

	mu     sync.Mutex
	faults []string
}

// open shows the page at an address. The test fails if the page throws, breaks its security policy, or asks for anything elsewhere.
func open(t *testing.T, address string) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	b, origin := &browser{t: t}, "http://"+address+"/"
	allocator, stop := chromedp.NewExecAllocator(context.Background(),
		chromedp.ExecPath(path), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-dev-shm-usage", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	t.Cleanup(stop)
	b.ctx, stop = chromedp.NewContext(allocator, chromedp.WithListener(func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			b.fault("exception: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
		case *runtime.EventConsoleAPICalled:
			// The page catches its own mistakes along with a collector that is away.
			if text := e.Args[0].Description; !strings.Contains(text, "Failed to fetch") {
				b.fault("console: %s", text)
			}
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				b.fault("security: %s", e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, origin) {
				b.fault("request for %s", e.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		stop()
		assert.Empty(t, b.takeFaults())
	})
	require.NoError(t, chromedp.Do(b.ctx, chromedp.Navigate(origin)))
	return b
}

func (b *browser) fault(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, fmt.Sprintf(format, args...))
}

func (b *browser) takeFaults() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = b.faults, nil
	return faults
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func (b *browser) count(selector string) int {
	return run(b, chromedp.Evaluate[int](fmt.Sprintf("document.querySelectorAll(%q).length", selector)))
}

// shows waits until the visible text of an element, with its white space squeezed, has all of want.
func (b *browser) shows(selector string, want ...string) {
	b.t.Helper()
	script := fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join(' ')", selector)
	for deadline := time.Now().Add(patience); len(want) > 0; {
		text := strings.Join(strings.Fields(run(b, chromedp.Evaluate[string](script))), " ")
		if strings.Contains(text, want[0]) {
			want = want[1:]
			continue
		}
		require.True(b.t, time.Now().Before(deadline), "%s shows %q, without %q", selector, text, want[0])
		time.Sleep(50 * time.Millisecond)
	}
}

// click clicks the visible link or button that has the text. Finding and clicking are one step, which no refresh can split.
func (b *browser) click(text string) {
	b.t.Helper()
	b.shows("a, button", text)
	run(b, chromedp.Evaluate[bool](fmt.Sprintf(
		"[...document.querySelectorAll('a, button')].find(e => e.checkVisibility() && e.innerText.includes(%q)).click(), true", text)))
}

// enter types over what a field holds.
func (b *browser) enter(selector, text string) {
	b.t.Helper()
	run(b, chromedp.WaitVisible(chromedp.CSS(selector)))
	run(b, chromedp.Evaluate[bool](fmt.Sprintf("(e => (e.focus(), e.select(), true))(document.querySelector(%q))", selector)))
	run(b, chromedp.KeyEvent(kb.Backspace+text))
}

// choose picks the option of a list that has the text.
func (b *browser) choose(selector, text string) {
	b.t.Helper()
	b.shows(selector, text)
	run(b, chromedp.Evaluate[bool](fmt.Sprintf(`(e => {
		e.selectedIndex = [...e.options].findIndex(o => o.text.includes(%q));
		return ["input", "change"].every(name => e.dispatchEvent(new Event(name, {bubbles: true})));
	})(document.querySelector(%q))`, text, selector)))
}

// lacks waits until no visible element of a selector has the text.
func (b *browser) lacks(selector, text string) {
	b.t.Helper()
	b.awaits(fmt.Sprintf("![...document.querySelectorAll(%q)].some(e => e.checkVisibility() && (e.innerText ?? '').includes(%q))", selector, text))
}

// awaits waits until an expression is true.
func (b *browser) awaits(expression string) {
	b.t.Helper()
	harness.Await(b.t, expression, true, func() bool { return run(b, chromedp.Evaluate[bool](expression)) })
}

func (b *browser) address() string { return run(b, chromedp.Evaluate[string]("location.href")) }

// visit loads an address afresh, as a link in another window does.
func (b *browser) visit(address string) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, chromedp.Navigate("about:blank"), chromedp.Navigate(address)))
}

// fits checks that nothing of a view is off the side of a wide screen, or of a phone's.
// If SCREENSHOTS names a folder, it also saves pictures there.
func (b *browser) fits(view string) {
	b.t.Helper()
	for _, width := range []int{375, 1280} {
		require.NoError(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(int64(width), 760)))
		b.awaits(`document.body.ariaBusy === "false" && document.documentElement.scrollWidth <= innerWidth &&
			[...document.querySelectorAll(".table, td, pre, #plot")].every(e => e.scrollWidth <= e.clientWidth) &&
			[...document.querySelectorAll("#plot svg")].every(e => !e.checkVisibility() || e.viewBox.baseVal.width === e.parentNode.clientWidth)`)
		if folder := os.Getenv("SCREENSHOTS"); folder != "" {
			picture := run(b, chromedp.FullScreenshot(100))
			require.NoError(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", view, width)), picture, 0o600))
		}
	}
}
