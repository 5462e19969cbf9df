// Package query reads the PromQL in dashboards and rule files, and works out which merge rules would change its results.
package query

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/otelsketch/otelsketch/cmd/otelsketch/internal/input"
)

const maxFileBytes = 256 << 20

// Query is one PromQL expression, as its file has it.
type Query struct {
	File string `json:"file"`
	// Place names the panel, variable, alert or recording rule.
	Place string `json:"place"`
	Text  string `json:"query"`

	variables variables
	// listsLabels says that the query fills a dashboard's variable.
	listsLabels bool
}

func (q *Query) String() string { return q.File + ": " + q.Place }

// Load reads files, and folders of them. It reports every file that cannot be read. Files in a
// folder that hold no queries, or are of another kind, are named in log.
func Load(paths []string, log io.Writer) ([]Query, error) {
	l := loader{log: log, visited: map[string]bool{}}
	for _, path := range paths {
		before := l.files
		if l.visit(path, true); l.files == before && len(l.faults) == 0 {
			l.faults = append(l.faults, fmt.Errorf("%s has no dashboards or rule files", path))
		}
	}
	return l.queries, errors.Join(l.faults...)
}

type loader struct {
	log     io.Writer
	queries []Query
	faults  []error
	// files counts those that were understood.
	files int
	// visited has real paths, since Kubernetes mounts files through links.
	visited map[string]bool
}

var errOtherKind = errors.New("it is not a Grafana dashboard or alert file, a Prometheus rule file or a PrometheusRule")

func (l *loader) visit(path string, named bool) {
	info, err := os.Stat(path)
	if err != nil {
		l.faults = append(l.faults, err)
		return
	}
	resolved, _ := filepath.EvalSymlinks(path)
	if resolved = cmp.Or(resolved, path); l.visited[resolved] {
		l.files++
		return
	}
	l.visited[resolved] = true
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		if err != nil {
			l.faults = append(l.faults, err)
		}
		for _, entry := range entries {
			if entry.Name() != ".git" {
				l.visit(filepath.Join(path, entry.Name()), false)
			}
		}
		return
	}

	f := finder{file: path}
	if err = errOtherKind; named || info.Mode().IsRegular() {
		err = f.readFile()
	}
	switch _, unreadable := errors.AsType[*fs.PathError](err); {
	case err == nil:
		l.queries, l.files = append(l.queries, f.queries...), l.files+1
	case unreadable:
		l.faults = append(l.faults, err)
	case named || holdsQueries(path) && !errors.Is(err, errOtherKind):
		l.faults = append(l.faults, fmt.Errorf("%s: %w", path, err))
	default:
		fmt.Fprintf(l.log, "Skipped %s: %v.\n", path, errOtherKind)
	}
	for _, part := range f.elsewhere {
		fmt.Fprintf(l.log, "Warning: %s lacks the queries of %s. They are not checked, unless another file has them.\n", path, part)
	}
}

// holdsQueries reports whether a file's name is that of a dashboard or a rule file.
func holdsQueries(path string) bool {
	extension := filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst"))
	return slices.Contains([]string{".json", ".yaml", ".yml", ".rules"}, extension)
}

func (f *finder) readFile() error {
	file, err := os.Open(f.file)
	if err != nil {
		return err
	}
	defer file.Close()
	if err = f.read(file); err == nil && !f.understood {
		return errOtherKind
	}
	return err
}

func readDocuments(r io.Reader) ([]any, error) {
	plain, err := new(input.Opener).Plain(r)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(plain, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, errors.New("it is too large for a dashboard or a rule file")
	}
	return parseDocuments(text)
}

// parseDocuments reads JSON, or any number of YAML documents.
func parseDocuments(text []byte) (documents []any, err error) {
	var document any
	jsonErr := json.Unmarshal(text, &document)
	if jsonErr == nil {
		return []any{document}, nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; documents = append(documents, document) {
		document = nil
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte(`{`)):
			return nil, fmt.Errorf("it is not valid JSON: %w", jsonErr)
		case err != nil:
			return nil, err
		}
	}
}
