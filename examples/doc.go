// Package examples has no code. Its folder holds config files and a program to
// start from. Its tests run them against local sites.
package examples
