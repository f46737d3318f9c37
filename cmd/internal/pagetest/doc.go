// Package pagetest has no code. Its tests open the status page of a real crawl in a browser.
package pagetest
