// Package review keeps what reviewers said of traces, in a file that only grows.
package review

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pathfinder/reasoning"
)

// Protocol is one of the paper's three ways to review.
type Protocol string

// The protocols.
const (
	Quality Protocol = "quality" // factuality, consistency and justification
	Blind   Protocol = "blind"   // is the answer right, going by the trace alone?
	Steps   Protocol = "steps"   // how many steps are spent on each option?
)

// Subject names what a reviewer saw: a question, its options and images, and a
// trace. It does not depend on the right answer, so it may be shown in a blind test.
type Subject [sha256.Size]byte

// SubjectOf must never change: answers are kept under it.
func SubjectOf(question string, options []reasoning.Option, images []string, trace string) Subject {
	data := make([]byte, 0, len(question)+len(trace)+512)
	add := func(texts ...string) {
		for _, text := range texts {
			data = append(append(strconv.AppendInt(data, int64(len(text)), 10), ':'), text...)
		}
		data = append(data, ';')
	}
	add(question, trace)
	add(images...)
	for _, o := range options {
		add(o.Label, o.Text)
	}
	return sha256.Sum256(data)
}

// MarshalText writes hexadecimal digits.
func (s Subject) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText reads them.
func (s *Subject) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(s)) {
		return errors.New("a subject has 64 hexadecimal digits")
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// Answer is one reviewer's word on one trace.
type Answer struct {
	Format   int       `json:"format"`
	Time     time.Time `json:"time"`
	Reviewer string    `json:"reviewer"`
	Protocol Protocol  `json:"protocol"`
	Subject  Subject   `json:"subject"`
	Stage    string    `json:"stage"` // with ID, for people: the subject alone ties it to a row
	ID       string    `json:"id"`
	Marks
}

// Marks are the reviewer's choices. Only those of the protocol are set.
type Marks struct {
	Factuality    *bool  `json:"factuality,omitempty"`
	Consistency   *bool  `json:"consistency,omitempty"`
	Justification *bool  `json:"justification,omitempty"`
	Correct       *bool  `json:"correct,omitempty"`
	Steps         []int  `json:"steps,omitempty"` // by option
	Note          string `json:"note,omitempty"`
}

// Criteria are the questions of the quality protocol, in the order of [Marks.Quality].
var Criteria = [...]string{"factuality", "consistency", "justification"}

// Quality lists the marks for the criteria.
func (m Marks) Quality() []*bool { return []*bool{m.Factuality, m.Consistency, m.Justification} }

const maxName, maxNote, maxSteps = 200, 10_000, 999

// Check says what keeps an answer from being whole.
func (a Answer) Check() error {
	switch {
	case strings.TrimSpace(a.Reviewer) == "" || len(a.Reviewer) > maxName:
		return fmt.Errorf("an answer needs its reviewer's name, of at most %d bytes", maxName)
	case len(a.Note) > maxNote:
		return fmt.Errorf("a note may have at most %d bytes", maxNote)
	case a.Subject == Subject{}:
		return errors.New("an answer needs a subject")
	case !slices.Contains([]Protocol{Quality, Blind, Steps}, a.Protocol):
		return fmt.Errorf("there is no protocol %q", a.Protocol)
	case a.Protocol == Quality && slices.Contains(a.Quality(), nil):
		return errors.New("factuality, consistency and justification each need a yes or a no")
	case a.Protocol == Blind && a.Correct == nil:
		return errors.New("the blind test needs a yes or a no")
	case a.Protocol == Steps && (len(a.Steps) == 0 || slices.Min(a.Steps) < 0 || slices.Max(a.Steps) > maxSteps):
		return fmt.Errorf("each option needs a count of steps from 0 to %d", maxSteps)
	}
	return nil
}

// Key is a subject under a protocol.
type Key struct {
	Protocol Protocol
	Subject  Subject
}

// Answers holds each reviewer's last answer.
type Answers map[Key][]Answer

func (all Answers) add(a Answer) {
	key := Key{a.Protocol, a.Subject}
	all[key] = append(slices.DeleteFunc(all[key], func(old Answer) bool { return old.Reviewer == a.Reviewer }), a)
}

// By returns one reviewer's marks, or nil.
func (all Answers) By(reviewer string, key Key) *Marks {
	for _, a := range all[key] {
		if a.Reviewer == reviewer {
			return &a.Marks
		}
	}
	return nil
}

// Failed lists the criteria on which any reviewer failed a trace.
func (all Answers) Failed(subject Subject) (criteria []string) {
	for i, name := range Criteria {
		if slices.ContainsFunc(all[Key{Quality, subject}], func(a Answer) bool { return !*a.Quality()[i] }) {
			criteria = append(criteria, name)
		}
	}
	return criteria
}
