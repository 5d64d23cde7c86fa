package runner

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sansheng/internal/engine/verify/runner/strictshell"
)

// ListExecutedFiles returns the relative paths that check executes as programs or scripts, and the names of the programs that
// it calls, both sorted. It follows cd with a literal argument. The paths need not exist: `python -m x` yields x.py and
// x/__main__.py. A check that does not parse yields nothing.
func ListExecutedFiles(check string) (paths, programs []string) {
	finder := &executionFinder{directory: "."}
	finder.visitScript(check)
	slices.Sort(finder.paths)
	slices.Sort(finder.programs)
	return slices.Compact(finder.paths), slices.Compact(finder.programs)
}

// optionSyntax describes the options that precede a program's first operand.
type optionSyntax struct {
	// valueOptions take the next argument as their value.
	valueOptions []string
	// noScriptOptions mean that the first operand is not a script.
	noScriptOptions []string
}

var shellOptions = optionSyntax{valueOptions: []string{"-o", "+o", "-O", "-eo", "-euo", "-euxo"}, noScriptOptions: []string{"-n", "-s"}}

// interpreters run their first operand as a script.
var interpreters = map[string]optionSyntax{
	"sh": shellOptions, "bash": shellOptions, "dash": shellOptions, "zsh": shellOptions,
	"source": {}, ".": {}, "tsx": {}, "ts-node": {},
	"python": {valueOptions: []string{"-W", "-X"}, noScriptOptions: []string{"-c"}},
	"node": {
		valueOptions:    []string{"-r", "--require", "--import", "--loader", "--env-file"},
		noScriptOptions: []string{"-e", "--eval", "-p", "--print", "-c", "--check", "--test", "--run"},
	},
	"ruby": {valueOptions: []string{"-I", "-r"}, noScriptOptions: []string{"-e", "-c"}},
	"perl": {valueOptions: []string{"-I"}, noScriptOptions: []string{"-e", "-E", "-c", "-ne", "-pe"}},
	"php":  {valueOptions: []string{"-d"}, noScriptOptions: []string{"-r", "-l"}},
}

// launchers run their operands as a command. Each value lists the options that take the next argument.
var launchers = map[string][]string{
	"env": {"-u"}, "exec": nil, "nohup": nil, "nice": {"-n"}, "npx": {"-p"}, "xvfb-run": nil,
	"timeout": {"-k", "-s"}, "poetry": nil, "pipenv": nil,
	"uv": {"--with", "--python", "-p", "--extra", "--group", "--project"},
}

var (
	pythonPattern       = regexp.MustCompile(`^(python|pypy)[0-9.]*$`)
	inlineScriptPattern = regexp.MustCompile(`^-[a-z]*c$`)
)

// unknownWord stands for an argument or a directory that is known only at run time. No shell word can contain it.
const unknownWord = "\x00"

type executionFinder struct {
	directory       string
	paths, programs []string
}

func (f *executionFinder) visitScript(script string) {
	if file, err := strictshell.Parse(script); err == nil {
		f.visitSubshell(file.Stmts)
	}
}

func (f *executionFinder) visitSubshell(statements []*syntax.Stmt) {
	outerDirectory := f.directory
	for _, statement := range statements {
		syntax.Walk(statement, f.visitNode)
	}
	f.directory = outerDirectory
}

func (f *executionFinder) visitNode(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Subshell:
		f.visitSubshell(node.Stmts)
		return false
	case *syntax.CmdSubst:
		f.visitSubshell(node.Stmts)
		return false
	case *syntax.CallExpr:
		var arguments []string
		for _, word := range node.Args {
			arguments = append(arguments, unquoteParts(word.Parts))
		}
		f.visitCommand(arguments)
	}
	return true
}

// unquoteParts returns the text of a word, with unknownWord for each expansion.
func unquoteParts(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\ `, " "))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquoteParts(part.Parts))
		default:
			text.WriteString(unknownWord)
		}
	}
	return text.String()
}

func (f *executionFinder) visitCommand(arguments []string) {
	if len(arguments) == 0 || strings.Contains(arguments[0], unknownWord) {
		return
	}
	if strings.Contains(arguments[0], "/") {
		f.addPath(arguments[0])
	}
	program, arguments := path.Base(arguments[0]), arguments[1:]
	f.programs = append(f.programs, program)
	if pythonPattern.MatchString(program) {
		program = "python"
	}
	if options, ok := interpreters[program]; ok {
		f.visitInterpreter(program, options, arguments)
	}
	if _, ok := launchers[program]; ok {
		f.visitLauncher(program, arguments)
	}
	if program == "cd" {
		f.changeDirectory(skipOptions(arguments, nil))
	}
}

func (f *executionFinder) changeDirectory(operands []string) {
	if len(operands) == 0 {
		f.directory = unknownWord
		return
	}
	f.directory = f.resolvePath(operands[0])
}

func (f *executionFinder) visitLauncher(program string, arguments []string) {
	operands := skipOptions(arguments, launchers[program])
	if len(operands) == 0 {
		return
	}
	switch program {
	case "timeout":
		operands = operands[1:]
	case "env":
		for len(operands) > 0 && strings.Contains(operands[0], "=") {
			operands = operands[1:]
		}
	case "uv", "poetry", "pipenv":
		if operands[0] != "run" {
			return
		}
		operands = skipOptions(operands[1:], launchers[program])
		if len(operands) > 0 && strings.HasSuffix(operands[0], ".py") {
			f.addPath(operands[0])
			return
		}
	}
	f.visitCommand(operands)
}

func (f *executionFinder) visitInterpreter(program string, options optionSyntax, arguments []string) {
	operands := skipOptions(arguments, options.valueOptions)
	if len(operands) == 0 {
		return
	}
	givenOptions := arguments[:len(arguments)-len(operands)]
	switch {
	case program == "python" && slices.Contains(givenOptions, "-m"):
		module := strings.ReplaceAll(operands[0], ".", "/")
		f.addPath(module + ".py")
		f.addPath(module + "/__main__.py")
		if !strings.Contains(module, unknownWord) {
			f.programs = append(f.programs, operands[0])
		}
	case strings.HasSuffix(program, "sh") && slices.ContainsFunc(givenOptions, inlineScriptPattern.MatchString):
		f.visitScript(operands[0])
	case !slices.ContainsFunc(givenOptions, func(option string) bool { return option == "-" || slices.Contains(options.noScriptOptions, option) }):
		f.addPath(operands[0])
	}
}

// skipOptions returns arguments from the first operand on.
func skipOptions(arguments, valueOptions []string) []string {
	for index := 0; index < len(arguments); index++ {
		if slices.Contains(valueOptions, arguments[index]) {
			index++
		} else if !strings.HasPrefix(arguments[index], "-") {
			return arguments[index:]
		}
	}
	return nil
}

// resolvePath returns name relative to the workspace, or unknownWord if name is outside it or is not literal.
func (f *executionFinder) resolvePath(name string) string {
	if strings.Contains(f.directory+name, unknownWord) || path.IsAbs(name) || strings.HasPrefix(name, "~") {
		return unknownWord
	}
	resolved := path.Join(f.directory, name)
	if resolved == ".." || strings.HasPrefix(resolved, "../") {
		return unknownWord
	}
	return resolved
}

func (f *executionFinder) addPath(name string) {
	if resolved := f.resolvePath(name); resolved != unknownWord && resolved != "." {
		f.paths = append(f.paths, resolved)
	}
}
