package strictshell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// getProgram returns the literal name that a simple command calls, or "".
func getProgram(statement *syntax.Stmt) string {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

// getBinary returns statement's command if its operator is one of operators, and otherwise nil.
func getBinary(statement *syntax.Stmt, operators ...syntax.BinCmdOperator) *syntax.BinaryCmd {
	if binary, ok := statement.Cmd.(*syntax.BinaryCmd); ok && slices.Contains(operators, binary.Op) {
		return binary
	}
	return nil
}

func isPipeline(statement *syntax.Stmt) bool {
	return getBinary(statement, syntax.Pipe, syntax.PipeAll) != nil
}

func splitPipeline(statement *syntax.Stmt) []*syntax.Stmt {
	if binary := getBinary(statement, syntax.Pipe, syntax.PipeAll); binary != nil {
		return append(splitPipeline(binary.X), splitPipeline(binary.Y)...)
	}
	return []*syntax.Stmt{statement}
}

func splitAndList(statement *syntax.Stmt) []*syntax.Stmt {
	if binary := getBinary(statement, syntax.AndStmt); binary != nil && !statement.Background {
		return append(splitAndList(binary.X), splitAndList(binary.Y)...)
	}
	return []*syntax.Stmt{statement}
}

// isCompound reports whether statement contains a list of statements.
func isCompound(statement *syntax.Stmt) bool {
	switch statement.Cmd.(type) {
	case *syntax.Block, *syntax.Subshell, *syntax.ForClause, *syntax.WhileClause, *syntax.IfClause, *syntax.CaseClause, *syntax.FuncDecl:
		return true
	}
	return false
}

// isJump reports whether control never reaches the statement after statement.
func isJump(statement *syntax.Stmt) bool {
	return slices.Contains([]string{"exit", "return", "break", "continue"}, getProgram(statement))
}

// getFinalStatement returns the last statement in braces, or statement itself.
func getFinalStatement(statement *syntax.Stmt) *syntax.Stmt {
	if block, ok := statement.Cmd.(*syntax.Block); ok && len(block.Stmts) > 0 {
		return getFinalStatement(block.Stmts[len(block.Stmts)-1])
	}
	return statement
}

// isFailureExit reports whether statement ends in `exit` with a literal status other than 0.
func isFailureExit(statement *syntax.Stmt) bool {
	statement = getFinalStatement(statement)
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && getProgram(statement) == "exit" && len(call.Args) == 2 && !slices.Contains([]string{"", "0"}, call.Args[1].Lit())
}

// isFailureGuard reports whether statement is like `grep -q TODO file && exit 1`.
func isFailureGuard(statement *syntax.Stmt) bool {
	binary := getBinary(statement, syntax.AndStmt)
	return binary != nil && isFailureExit(binary.Y)
}

// isGuard reports whether statement uses && as an `if`, like `test -d "$path" && continue`. `a && exit 0` is not a guard,
// because it would hide the failure of a.
func isGuard(statement *syntax.Stmt) bool {
	binary := getBinary(statement, syntax.AndStmt)
	if binary == nil {
		return false
	}
	final := getFinalStatement(binary.Y)
	return isFailureExit(final) || isJump(final) && getProgram(final) != "exit"
}

// isInverted reports whether statement can succeed because a program in its negation or condition fails.
func isInverted(statement *syntax.Stmt) bool {
	if statement.Negated {
		return true
	}
	switch command := statement.Cmd.(type) {
	case *syntax.IfClause:
		return true
	case *syntax.BinaryCmd:
		return isFailureGuard(statement) || isInverted(command.X) || isInverted(command.Y)
	}
	return false
}

// testsStatus reports whether statement compares $? with a value.
func testsStatus(statement *syntax.Stmt) bool {
	_, isTestClause := statement.Cmd.(*syntax.TestClause)
	return readsStatus(statement) && (isTestClause || slices.Contains([]string{"test", "["}, getProgram(statement)))
}

// readsStatus reports whether the first command of statement uses $? or PIPESTATUS, other than to print it.
func readsStatus(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		return readsStatus(command.X)
	case *syntax.IfClause:
		return len(command.Cond) > 0 && readsStatus(command.Cond[0])
	case *syntax.CaseClause:
		return expandsStatus(command.Word)
	case *syntax.CallExpr, *syntax.TestClause, *syntax.ArithmCmd, *syntax.DeclClause:
		return !slices.Contains([]string{"echo", "printf"}, getProgram(statement)) && expandsStatus(command)
	}
	return false
}

func expandsStatus(root syntax.Node) (isFound bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if expansion, ok := node.(*syntax.ParamExp); ok && expansion.Param != nil {
			isFound = isFound || expansion.Param.Value == "?" || expansion.Param.Value == "PIPESTATUS"
		}
		_, isSubstitution := node.(*syntax.CmdSubst)
		return !isSubstitution
	})
	return isFound
}
