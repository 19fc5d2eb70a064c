package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/xuri/excelize/v2"
)

const maxUnzippedBytes = 8 * maxDocumentBytes

// scanWorkbook reads a sheet's cells as they are shown, which is what a CSV file
// saved from it would hold.
func (f File) scanWorkbook(visit func(Chunk) bool) error {
	in, err := f.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	bounded := &io.LimitedReader{R: in, N: maxDocumentBytes}
	book, err := excelize.OpenReader(bounded, excelize.Options{UnzipSizeLimit: maxUnzippedBytes})
	if bounded.N == 0 {
		return errors.New("it is a workbook of more than 256 MB: save it as CSV")
	} else if err != nil {
		return fmt.Errorf("it cannot be read as a workbook: %w", err)
	}
	defer book.Close()
	sheet, h, err := f.findSheet(book)
	if err != nil {
		return err
	}
	return onSheet(book, sheet, func(next grid) error { return h.scan(next, f.Only, visit) })
}

func (f File) findSheet(book *excelize.File) (best string, top heading, err error) {
	sheets := book.GetSheetList()
	if f.Sheet != "" && !slices.Contains(sheets, f.Sheet) {
		return "", top, fmt.Errorf("it has no sheet %q, only %q", f.Sheet, sheets)
	} else if f.Sheet != "" {
		sheets = []string{f.Sheet}
	}
	var fitting []string
	for _, sheet := range sheets {
		if shown, _ := book.GetSheetVisible(sheet); !shown && f.Sheet == "" {
			continue
		}
		err = errors.Join(err, onSheet(book, sheet, func(next grid) error {
			h := f.findHeading(next)
			if best == "" || h.better(top) {
				best, top = sheet, h
			}
			if h.known {
				fitting = append(fitting, sheet)
			}
			return nil
		}))
	}
	if len(fitting) > 1 {
		return "", top, fmt.Errorf("the sheets %q all hold rows: set sheet to one of them", fitting)
	}
	return best, top, err
}

func onSheet(book *excelize.File, sheet string, use func(grid) error) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer rows.Close()
	line := 0
	return use(func() (gridRow, error) {
		for rows.Next() {
			line++
			if cells, err := rows.Columns(); err != nil || anyText(cells) {
				return gridRow{cells: cells, line: line}, err
			}
		}
		return gridRow{}, cmp.Or(rows.Error(), io.EOF)
	})
}
