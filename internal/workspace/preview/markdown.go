package preview

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
)

// MaxMarkdownBytes is under GitHub's limit of 65,536 characters for a comment, with room for a caller's own heading.
const MaxMarkdownBytes = 64_000

// maxListBytes is the share of each list above the diffs.
const maxListBytes = MaxMarkdownBytes / 8

// WriteMarkdown writes a comment for a pull request: the images that change, and then each app's objects.
func (c *Changes) WriteMarkdown(out io.Writer) error {
	text := "### " + c.summary() + "\n\n" + list("Images", c.imageLines()) + list("Not compared", c.problemLines())
	const reserve = 200 // for the last line
	room := MaxMarkdownBytes - reserve - len(text)
	// Every object is named before any gets its diff, and small diffs come before large ones.
	entries, app := make([]string, 0, len(c.changes)), ""
	headings := map[int]string{}
	for i, changed := range c.changes {
		if changed.app != app {
			app, headings[i] = changed.app, "#### "+span(changed.app)+"\n\n"
		}
		entry := fmt.Sprintf("%s %s, whose diff does not fit here\n\n", span(changed.subject), changed.verb)
		if room -= len(headings[i]) + len(entry); room < 0 {
			room += len(headings[i]) + len(entry)
			break
		}
		entries = append(entries, entry)
	}
	bySize := make([]int, len(entries))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return len(c.changes[a].diff) - len(c.changes[b].diff) })
	for _, i := range bySize {
		if full := c.changes[i].withDiff(); len(full)-len(entries[i]) <= room {
			room, entries[i] = room-len(full)+len(entries[i]), full
		}
	}
	for i, entry := range entries {
		entries[i] = headings[i] + entry
	}
	if text += strings.Join(entries, ""); len(entries) < len(c.changes) {
		text += fmt.Sprintf("There is no room for %s. `crdkit render --previous` prints all.\n", report.Counted(len(c.changes)-len(entries), "more object"))
	}
	_, err := io.WriteString(out, text)
	return err
}

func (c *Changes) summary() string {
	if len(c.changes) == 0 {
		return "No object changes"
	}
	counts := map[string]int{}
	for _, changed := range c.changes {
		counts[changed.verb]++
	}
	return fmt.Sprintf("%d added, %d changed, %d deleted", counts["added"], counts["changed"], counts["deleted"])
}

func (c change) withDiff() string {
	_, hunks, _ := strings.Cut(c.diff, "\n+++ ") // the heading has the titles
	_, hunks, _ = strings.Cut(hunks, "\n")
	return fmt.Sprintf("%s %s\n\n%s\n", span(c.subject), c.verb, report.CodeBlock("diff", hunks))
}

// imageLines has one for each change of image, however many objects have it.
func (c *Changes) imageLines() (lines []string) {
	var order []imageChange
	users := map[imageChange][]string{}
	for _, changed := range c.changes {
		for _, image := range changed.images {
			if users[image] == nil {
				order = append(order, image)
			}
			users[image] = append(users[image], span(changed.subject))
		}
	}
	for _, image := range order {
		line := span(image.from) + " → " + span(image.to)
		if image.from == "" {
			line = span(image.to) + " (new)"
		}
		lines = append(lines, line+" in "+report.FirstFew(slices.Compact(users[image]), 3))
	}
	return lines
}

func (c *Changes) problemLines() (lines []string) {
	for _, broken := range c.Broken {
		if i := slices.IndexFunc(broken.Findings, func(f report.Finding) bool { return f.Severity == report.Error }); i >= 0 {
			lines = append(lines, span(broken.Findings[i].Err(broken.File).Error()))
		}
	}
	for _, review := range c.Reviews {
		lines = append(lines, span(review.Message))
	}
	return lines
}

// list writes as many lines as fit in maxListBytes, and counts the rest.
func list(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	text := "**" + title + "**\n\n"
	for i, line := range lines {
		if len(text)+len(line) > maxListBytes {
			text += fmt.Sprintf("- and %d more\n", len(lines)-i)
			break
		}
		text += "- " + line + "\n"
	}
	return text + "\n"
}

// span sets users' text as code, cut to a length that leaves room for the rest.
func span(text string) string {
	const longest = 400
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return report.CodeSpan(text)
}
