//go:build browser

package report

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/troupe-crawler/troupe/internal/admin/admintest"
)

func TestBrowserSortsAndFiltersTheReport(t *testing.T) {
	page := report(t, site(t, nil), Options{Format: HTML}, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
	defer server.Close()
	tab := admintest.OpenTab(t, server.URL)
	tab.Press("#duplicate_title th button", "\r\r")
	tab.Until(`document.querySelector("#duplicate_title td").textContent.trim() === "/b"`)
	tab.Press("input[type=search]", "pong")
	tab.Until(`[...document.querySelectorAll("section:not([hidden])")].map(s => s.id).join() === "redirect_loop"`)
}
