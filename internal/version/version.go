// Package version says which build this is.
package version

// Number is the release's version.
const Number = "0.1.0"
