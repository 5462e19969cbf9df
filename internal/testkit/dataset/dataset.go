// Package dataset reads public data from the folder that SKETCH_DATASETS names, and skips the test where there is none.
package dataset

import (
	"compress/gzip"
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Text returns the content of the file name.gz.
func Text(t *testing.T, name string) string {
	t.Helper()
	folder := os.Getenv("SKETCH_DATASETS")
	if folder == "" {
		t.Skip("SKETCH_DATASETS is not set")
	}
	file, err := os.Open(filepath.Join(folder, name+".gz"))
	require.NoError(t, err)
	defer file.Close()
	plain, err := gzip.NewReader(file)
	require.NoError(t, err)
	content, err := io.ReadAll(plain)
	require.NoError(t, err)
	return string(content)
}

// Column returns one column of the file name.csv.gz.
func Column(t *testing.T, name, heading string) []string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(Text(t, name+".csv"))).ReadAll()
	require.NoError(t, err)
	require.Contains(t, rows[0], heading)
	at := slices.Index(rows[0], heading)
	var cells []string
	for _, row := range rows[1:] {
		cells = append(cells, row[at])
	}
	return cells
}

// Numbers parses cells.
func Numbers(t *testing.T, cells []string) []float64 {
	t.Helper()
	values := make([]float64, len(cells))
	for i, cell := range cells {
		var err error
		values[i], err = strconv.ParseFloat(cell, 64)
		require.NoError(t, err)
	}
	return values
}
