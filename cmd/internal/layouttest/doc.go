// Package layouttest has no code. Its tests check the repository's layout, the
// direction of imports between its packages, and the headers of if statements.
package layouttest
