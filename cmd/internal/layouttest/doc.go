// Package layouttest has no code. Its tests check the repository's layout, and the
// direction of imports between its packages.
package layouttest
