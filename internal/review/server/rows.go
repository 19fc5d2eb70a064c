package server

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"pathfinder/internal/report"
)

const pageRows, maxQueryBytes = 50, 500

// listed is a row in a list.
type listed struct {
	report.Title
	report.Ref
}

type rowsPage struct {
	Total int      `json:"total"`
	Rows  []listed `json:"rows"`
}

// rows lists, from an offset on, the rows that hold all the words of a query.
func (s *server) rows(r *http.Request) (any, error) {
	stage, err := s.stage(r)
	if err != nil {
		return nil, err
	}
	query := r.FormValue("q")
	if len(query) > maxQueryBytes {
		return nil, badRequest{fmt.Errorf("a search may have at most %d bytes", maxQueryBytes)}
	}
	offset, err := number(r, "offset")
	if err != nil {
		return nil, err
	}
	x, err := s.index(r.Context(), stage)
	if err != nil {
		return nil, err
	}
	found, err := x.search(r.Context(), query)
	if err != nil {
		return nil, err
	}
	page := found[min(offset, len(found)):]
	rows, err := x.list(page[:min(pageRows, len(page))])
	return rowsPage{len(found), rows}, err
}

func (s *server) item(r *http.Request) (any, error) {
	stage, err := s.stage(r)
	shard, badShard := number(r, "shard")
	row, badRow := number(r, "row")
	if err := errors.Join(err, badShard, badRow); err != nil {
		return nil, err
	}
	return s.results.Item(r.Context(), stage, report.Ref{Shard: shard, Row: row})
}

// number reads a parameter that is 0 if it is absent.
func number(r *http.Request, name string) (int, error) {
	n, err := strconv.ParseUint("0"+r.FormValue(name), 10, 31)
	if err != nil {
		return 0, badRequest{fmt.Errorf("%s must be a whole number", name)}
	}
	return int(n), nil
}
