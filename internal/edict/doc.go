// Package edict defines the court's types and rules, without side effects: states and their valid transitions, plans and
// their validation, the permission matrix, orders, and wire names.
//
// A [Record] is the complete state of one edict. The workflow modifies it, the store saves its latest copy, and everything
// else reads that copy.
package edict
