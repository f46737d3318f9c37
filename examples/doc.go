// Package examples has no code. Its folder holds configs and a program to start
// from, which its tests run against local sites.
package examples
