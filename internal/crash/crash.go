// Package crash turns a panic into an error that a user can read and pass on.
package crash

import (
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/sourcegraph/conc/panics"
)

// Error is a bug. Its text is one line, and Stack has the rest.
type Error struct {
	Value any
	Where string // such as "prune.(*Stage).Row, prune.go:41"
	Stack []byte
}

func (e *Error) Error() string {
	return fmt.Sprintf("pf has a bug (in %s): %v", e.Where, e.Value)
}

// Catch returns what do returns, or an [*Error] if it panics.
func Catch(do func() error) (err error) {
	p := panics.Try(func() { err = do() })
	if p == nil {
		return err
	}
	for { // a pool passes its worker's panic on, wrapped
		first, wrapped := p.Value.(*panics.Recovered)
		if !wrapped {
			return &Error{Value: p.Value, Where: origin(p.Callers), Stack: p.Stack}
		}
		p = first
	}
}

// Fatal ends the process after a bug that no caller can be told of. main replaces it.
var Fatal = func(bug error) { panic(bug) }

// Go runs do on a goroutine that returns no error to anyone. A panic in it goes to [Fatal].
func Go(do func()) { go Guard(do) }

// Guard is [Go] for a goroutine that something else has started.
func Guard(do func()) {
	if bug := Catch(func() error { do(); return nil }); bug != nil {
		Fatal(bug)
	}
}

// origin names the innermost of our own functions, since a library's says little.
func origin(callers []uintptr) string {
	frames := runtime.CallersFrames(callers)
	for {
		frame, more := frames.Next()
		if !more || strings.HasPrefix(frame.Function, "pathfinder/") || strings.HasPrefix(frame.Function, "main.") {
			return fmt.Sprintf("%s, %s:%d", path.Base(frame.Function), path.Base(frame.File), frame.Line)
		}
	}
}
