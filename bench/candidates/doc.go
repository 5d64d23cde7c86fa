// Package candidates measures the selection among a step's candidates, with a scripted model and the real verifier. It says
// nothing about any real model. docs/guides/candidates.md has the results.
//
//	go test ./bench/candidates -v -all
package candidates
