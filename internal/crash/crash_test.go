package crash

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/sourcegraph/conc"
)

func misuseALibrary() { _ = strings.Repeat("x", -len(io.EOF.Error())) }

func TestAPanicInAWorkerIsOneLineThatNamesItsOrigin(t *testing.T) {
	err := Catch(func() error {
		var workers conc.WaitGroup
		workers.Go(misuseALibrary)
		workers.Wait()
		return nil
	})
	want := regexp.MustCompile(`^pf has a bug \(in crash.misuseALibrary, crash_test.go:\d+\): strings: negative Repeat count$`)
	if bug, ok := errors.AsType[*Error](err); !ok || !want.MatchString(err.Error()) || !strings.Contains(string(bug.Stack), "strings.Repeat") {
		t.Errorf("got %v", err)
	}
	if err := Catch(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("an error became %v", err)
	}
}

func TestAPanicThatNoCallerAwaitsIsFatal(t *testing.T) {
	told := make(chan error)
	defer func(usual func(error)) { Fatal = usual }(Fatal)
	Fatal = func(bug error) { told <- bug }
	Go(misuseALibrary)
	if bug := <-told; !strings.Contains(bug.Error(), "pf has a bug (in crash.misuseALibrary") {
		t.Errorf("got %v", bug)
	}
}
