// Package strictshell rewrites a bash script so that a failure on any line or in any pipeline fails it.
//
// `set -e -o pipefail` is not enough: it ignores `a && b` and `! a`, fails `yes | head -1`, and cannot continue after a test
// runner fails. Instead, each command is put between calls to the functions of [Library].
package strictshell

import (
	_ "embed" // for Library
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Library defines the shell functions that a [Script] calls. Call `__check_initialize DIRECTORY` before the script, and
// `__check_finish` after it. DIRECTORY must contain [ReportDirectory].
//
//go:embed library.sh
var Library string

// Script is a rewritten script.
type Script struct {
	Source string
	// invertedCommands holds the indexes of the commands that can succeed because a program in them fails.
	invertedCommands map[string]bool
}

// IsInverted reports whether the command with the ID commandID can succeed because a program in it fails: it has a negation or
// a condition, or it tests $?.
func (s Script) IsInverted(commandID string) bool {
	index, _, _ := strings.Cut(commandID[strings.LastIndex(commandID, ".")+1:], "_")
	return s.invertedCommands[index]
}

// HasInvertedCommand reports whether IsInverted is true of any command.
func (s Script) HasInvertedCommand() bool { return len(s.invertedCommands) > 0 }

// Parse parses a bash script.
func Parse(source string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(source), "check")
}

// Rewrite returns the strict form of source, or the parser's error. editAssignment may modify each assignment to a variable.
func Rewrite(source string, editAssignment func(*syntax.Assign)) (Script, error) {
	file, err := Parse(source)
	if err != nil {
		return Script{}, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if assignment, ok := node.(*syntax.Assign); ok {
			editAssignment(assignment)
		}
		return true
	})
	r := &rewriter{invertedCommands: map[string]bool{}, conditionPrograms: map[string]bool{}}
	file.Stmts = r.rewriteList(file.Stmts)
	for index := 0; index < len(r.functions); index++ { // a function's body may declare more functions
		if function := r.functions[index]; !r.conditionPrograms[function.Name.Value] {
			r.rewriteNested(function.Body)
		}
	}
	var output strings.Builder
	if err := syntax.NewPrinter().Print(&output, file); err != nil {
		return Script{}, fmt.Errorf("print the rewritten script: %w", err)
	}
	return Script{Source: output.String(), invertedCommands: r.invertedCommands}, nil
}

type rewriter struct {
	indexCount       int
	invertedCommands map[string]bool
	// functions are rewritten last, because one that is in conditionPrograms must keep its meaning.
	functions         []*syntax.FuncDecl
	conditionPrograms map[string]bool
}

func (r *rewriter) allocateIndex() string {
	r.indexCount++
	return strconv.Itoa(r.indexCount)
}

// rewriteList returns statements with a status check after each command.
func (r *rewriter) rewriteList(statements []*syntax.Stmt) (rewritten []*syntax.Stmt) {
	// unchecked holds the statements whose status the script handles. They belong to the next command.
	var unchecked []*syntax.Stmt
	for position, statement := range statements {
		isStatusRead := position+1 < len(statements) && readsStatus(statements[position+1])
		if isStatusRead || isGuard(statement) {
			r.addCondition(statement)
			unchecked = append(unchecked, statement)
			continue
		}
		for _, command := range splitAndList(statement) {
			if command.Background || isJump(command) {
				rewritten = append(append(rewritten, unchecked...), command)
			} else {
				rewritten = append(rewritten, r.rewriteCommand(unchecked, command)...)
			}
			unchecked = nil
		}
	}
	return append(rewritten, unchecked...)
}

// rewriteCommand returns unchecked and command between the calls that check command's status.
func (r *rewriter) rewriteCommand(unchecked []*syntax.Stmt, command *syntax.Stmt) []*syntax.Stmt {
	index := r.allocateIndex()
	if isInverted(command) || slices.ContainsFunc(unchecked, isFailureGuard) || len(unchecked) > 0 && testsStatus(command) {
		r.invertedCommands[index] = true
	}
	canFailDirectly := !isCompound(command) && !slices.Contains([]string{"source", ".", "eval"}, getProgram(command))
	r.rewriteNested(command)
	if canFailDirectly {
		command = suppressErrexit(command)
	}
	begin := suppressErrexit(newCall("__check_begin", index))
	return slices.Concat([]*syntax.Stmt{begin}, unchecked, []*syntax.Stmt{command, newCall("__check_end", index)})
}

// rewriteNested rewrites the lists and pipelines inside statement, except for conditions.
func (r *rewriter) rewriteNested(statement *syntax.Stmt) {
	if statement.Negated {
		r.addCondition(statement)
		return
	}
	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		command.Stmts = r.rewriteList(command.Stmts)
	case *syntax.Subshell:
		command.Stmts = r.rewriteList(command.Stmts)
	case *syntax.ForClause:
		command.Do = r.rewriteList(command.Do)
	case *syntax.WhileClause:
		r.addCondition(command.Cond...)
		command.Do = r.rewriteList(command.Do)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			r.addCondition(branch.Cond...)
			branch.Then = r.rewriteList(branch.Then)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			item.Stmts = r.rewriteList(item.Stmts)
		}
	case *syntax.TimeClause:
		if command.Stmt != nil {
			r.rewriteNested(command.Stmt)
		}
	case *syntax.FuncDecl:
		r.functions = append(r.functions, command)
	case *syntax.CallExpr:
		r.rewriteAssignments(command)
	case *syntax.BinaryCmd:
		if isPipeline(statement) {
			r.rewritePipeline(statement, r.rewriteNested)
		} else {
			r.rewriteAlternative(command)
		}
	}
}

// rewriteAssignments rewrites the substitutions of `x=$(...)`, which is the only command that has their status.
func (r *rewriter) rewriteAssignments(call *syntax.CallExpr) {
	if len(call.Args) > 0 {
		return
	}
	syntax.Walk(call, func(node syntax.Node) bool {
		substitution, ok := node.(*syntax.CmdSubst)
		// A single simple command needs no check, and `$(<file)` must stay as it is.
		if ok && (len(substitution.Stmts) != 1 || getProgram(substitution.Stmts[0]) == "" && substitution.Stmts[0].Cmd != nil) {
			substitution.Stmts = r.rewriteList(substitution.Stmts)
		}
		return !ok
	})
}

// rewriteAlternative rewrites `a || b`. Of a, only the pipelines become strict.
func (r *rewriter) rewriteAlternative(alternative *syntax.BinaryCmd) {
	r.addCondition(alternative.X)
	r.rewriteOperandPipelines(alternative.X)
	if getProgram(alternative.Y) == "exit" && isFailureExit(alternative.Y) {
		// The status check exits in its place, and can continue after a test runner.
		alternative.Y = newSubshell(alternative.Y)
		return
	}
	r.rewriteNested(alternative.Y)
}

func (r *rewriter) rewriteOperandPipelines(statement *syntax.Stmt) {
	binary, ok := statement.Cmd.(*syntax.BinaryCmd)
	switch {
	case !ok || statement.Negated:
	case isPipeline(statement):
		r.rewritePipeline(statement, func(*syntax.Stmt) {})
	default:
		r.rewriteOperandPipelines(binary.X)
		r.rewriteOperandPipelines(binary.Y)
	}
}

// rewritePipeline turns `a | b` into `{ a | { (b); drain; }; check statuses; }`.
func (r *rewriter) rewritePipeline(statement *syntax.Stmt, rewriteStage func(*syntax.Stmt)) {
	index := r.allocateIndex()
	stages := splitPipeline(statement)
	for position, stage := range stages {
		rewriteStage(stage)
		if position > 0 {
			consumer := *stage
			drain := newCall("__check_drain", index, strconv.Itoa(position-1))
			*stage = syntax.Stmt{Cmd: newBlock(newSubshell(&consumer), drain)}
		}
	}
	statement.Cmd = newBlock(&syntax.Stmt{Cmd: statement.Cmd}, newCall("__check_pipeline", index, `"${PIPESTATUS[@]}"`))
}

// addCondition records the programs that statements call.
func (r *rewriter) addCondition(statements ...*syntax.Stmt) {
	for _, statement := range statements {
		syntax.Walk(statement, func(node syntax.Node) bool {
			if nested, ok := node.(*syntax.Stmt); ok {
				r.conditionPrograms[getProgram(nested)] = true
			}
			return true
		})
	}
}

// newCall returns a simple command. The printer writes words as they are.
func newCall(words ...string) *syntax.Stmt {
	call := &syntax.CallExpr{}
	for _, word := range words {
		call.Args = append(call.Args, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: word}}})
	}
	return &syntax.Stmt{Cmd: call}
}

func newBlock(statements ...*syntax.Stmt) *syntax.Block { return &syntax.Block{Stmts: statements} }

// newSubshell returns `( { statement; } )`. The braces keep a nested subshell from being printed as `((`.
func newSubshell(statement *syntax.Stmt) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{{Cmd: newBlock(statement)}}}}
}

// suppressErrexit returns `statement && :`, which has statement's status and does not trigger the script's own `set -e`.
func suppressErrexit(statement *syntax.Stmt) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.AndStmt, X: statement, Y: newCall(":")}}
}
