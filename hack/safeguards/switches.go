package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// directive marks the statement on the next line as a safeguard: "//safeguard:never NAME" if the
// safeguard is gone once its condition never holds, and "//safeguard:always NAME" for the opposite.
const directive = "//safeguard:"

type insertion struct {
	at   token.Pos
	text string
}

// addSwitches returns the source with a switch at each directive, its package, and the safeguards that it names.
func addSwitches(path string, source []byte) (switched, pkg string, names []string, err error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.ParseComments)
	if err != nil {
		return "", "", nil, err
	}
	var insertions []insertion
	for _, group := range file.Comments {
		for _, comment := range group.List {
			text, marked := strings.CutPrefix(comment.Text, directive)
			if !marked {
				continue
			}
			how, name, _ := strings.Cut(text, " ")
			added := switchFor(statementAfter(file, group.End()), how, "(removedSafeguard == "+strconv.Quote(name)+")")
			if _, listed := seeds[name]; !listed || len(added) == 0 {
				return "", "", nil, fmt.Errorf("%s: the safeguard must be in seeds.go, say never or always, and stand above a condition or a call", files.Position(comment.Pos()))
			}
			insertions, names = append(insertions, added...), append(names, name)
		}
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(b.at, a.at) })
	for _, in := range insertions {
		source = slices.Insert(source, files.Position(in.at).Offset, []byte(in.text)...)
	}
	return string(source), file.Name.Name, names, nil
}

func statementAfter(file *ast.File, at token.Pos) ast.Stmt {
	for node := range ast.Preorder(file) {
		if stmt, ok := node.(ast.Stmt); ok && stmt.Pos() >= at {
			return stmt
		}
	}
	return nil
}

// switchFor returns what makes the statement depend on removed. A call is skipped.
func switchFor(stmt ast.Stmt, how, removed string) (insertions []insertion) {
	var conditions []ast.Expr
	switch stmt := stmt.(type) {
	case *ast.IfStmt:
		conditions = []ast.Expr{stmt.Cond}
	case *ast.CaseClause:
		conditions = stmt.List
	case *ast.ReturnStmt:
		conditions = stmt.Results
	case *ast.AssignStmt:
		conditions = stmt.Rhs
	case *ast.ExprStmt:
		if how == "never" {
			return []insertion{{stmt.Pos(), "if !" + removed + " { "}, {stmt.End(), " }"}}
		}
	}
	if before, known := map[string]string{"never": "(!" + removed + " && (", "always": "(" + removed + " || ("}[how]; known {
		for _, condition := range conditions {
			insertions = append(insertions, insertion{condition.Pos(), before}, insertion{condition.End(), "))"})
		}
	}
	return insertions
}
