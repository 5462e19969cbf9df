package e2e

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLinksInTheDocsResolve(t *testing.T) {
	t.Parallel()
	assert.Empty(t, deadLinks(files(t, isPage)))
}

func TestDeadLinksAreFound(t *testing.T) {
	t.Parallel()
	pages := map[string]string{
		"docs/a.md": "## What is `top_k`?\n[1](#what-is-top_k) [2](../Makefile) [3](https://example.com/x) [4](#gone) ![5](gone.png)\n" +
			"```sh\n# comment\n[6](in-code.md)\n```\n[7](#comment)",
	}
	assert.Equal(t, []string{"docs/a.md: #gone", "docs/a.md: gone.png", "docs/a.md: #comment"}, deadLinks(pages))
}

func isPage(name string) bool { return path.Ext(name) == ".md" }

// deadLinks lists the relative links that lead to no file of the project, or to no heading of a page.
func deadLinks(pages map[string]string) (dead []string) {
	link := regexp.MustCompile(`\]\(([^):]+)\)`)
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(prose(page), -1) {
			file, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			_, err := os.Stat(path.Join("..", target))
			if hasAnchor && !slices.Contains(anchors(pages[target]), anchor) || !hasAnchor && err != nil {
				dead = append(dead, fmt.Sprintf("%s: %s", name, match[1]))
			}
		}
	}
	return dead
}

// anchors spells a page's headings as GitHub does.
func anchors(page string) (all []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(prose(page), -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

// prose returns a page without its blocks of code.
func prose(page string) string {
	return regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(page, "")
}
