package scorecard

import (
	"fmt"
	"strings"

	"pathfinder/internal/escape"
)

// Folder holds the tables in an eval's folder. pyarrow skips a name that starts
// with one underscore, and the datasets library only one that starts with two.
const Folder = "__tables__/"

// Files returns the tables as Markdown, LaTeX and CSV, by their names in an eval's folder.
func (s *Summary) Files() map[string][]byte {
	tables := s.Tables()
	files := map[string][]byte{Folder + "tables.md": s.markdown(tables)}
	for _, t := range tables {
		files[Folder+t.Name+".tex"] = t.latex()
	}
	for name, records := range s.records() {
		files[Folder+name+".csv"] = encodeCSV(records)
	}
	return files
}

// Terminal returns the main tables one under another, and then the notes.
func (s *Summary) Terminal() (lines [][]string) {
	const maxRows = 40
	for i, t := range (layout{s, false}).tables() {
		if i > 0 {
			lines = append(lines, nil, []string{t.Title})
		}
		for _, row := range t.Rows[:min(len(t.Rows), maxRows+1)] {
			lines = append(lines, escaped(row, escape.Line))
		}
		if more := len(t.Rows) - 1 - maxRows; more > 0 {
			lines = append(lines, []string{fmt.Sprintf("and %d more in %stables.md", more, Folder)})
		}
	}
	if len(s.Notes) > 0 {
		lines = append(lines, nil)
	}
	for _, note := range s.Notes {
		lines = append(lines, []string{escape.Line(note)})
	}
	return lines
}

func escaped(row []string, as func(string) string) []string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = as(cell)
	}
	return cells
}

func (s *Summary) markdown(tables []Table) []byte {
	var text []byte
	for _, t := range tables {
		text = fmt.Appendf(text, "## %s\n\n", t.Title)
		for i, row := range t.Rows {
			text = fmt.Appendf(text, "| %s |\n", strings.Join(escaped(row, escape.Markdown), " | "))
			if i == 0 {
				text = fmt.Appendf(text, "|%s\n", strings.Repeat(" --- |", len(row)))
			}
		}
		text = append(text, '\n')
	}
	notes := append([]string{"Brackets hold 95% intervals."}, s.Notes...)
	for _, m := range s.Metrics {
		notes = append(notes, m.Name+": "+m.Meaning)
	}
	return fmt.Appendf(text, "## Notes\n\n- %s\n", strings.Join(escaped(notes, escape.Markdown), "\n- "))
}

// latex is a tabular that needs no package.
func (t Table) latex() []byte {
	text := fmt.Appendf(nil, "%% %s\n\\begin{tabular}{%s}\n\\hline\n", t.Title, strings.Repeat("l", len(t.Rows[0])))
	for i, row := range t.Rows {
		text = fmt.Appendf(text, "%s \\\\\n", strings.Join(escaped(row, escape.LaTeX), " & "))
		if i == 0 {
			text = append(text, "\\hline\n"...)
		}
	}
	return append(text, "\\hline\n\\end{tabular}\n"...)
}
