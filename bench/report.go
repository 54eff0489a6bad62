//go:build linux

package main

import (
	"fmt"
	"html"
	"strings"
)

// perSecond is the one unit of which more is better.
const perSecond = "a second"

// row is a line of the table.
type row struct {
	work, peer, unit string
	ours, theirs     float64
}

// ratio is above 1 if crdkit does better than the peer.
func (r row) ratio() float64 {
	if r.unit == perSecond {
		return r.ours / r.theirs
	}
	return r.theirs / r.ours
}

func (r row) figure(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, r.unit)
	}
	return fmt.Sprintf("%.3g %s", value, r.unit)
}

const tableHead = "| Work | crdkit | Peer | Its figure | Ratio |\n| --- | --- | --- | --- | --- |"

func (r row) String() string {
	return fmt.Sprintf("| %s | %s | %s | %s | %.3gx |", r.work, r.figure(r.ours), r.peer, r.figure(r.theirs), r.ratio())
}

// chart draws each row as two bars, of which the longer has the full width.
func chart(rows []row) []byte {
	const width, barWidth, rowHeight, margin = 720, 440, 70, 16
	plain := func(text string) string { return html.EscapeString(strings.ReplaceAll(text, "`", "")) }
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" role="img">
<title>Time that crdkit and its peers take. Shorter is better.</title>
<rect width="100%%" height="100%%" fill="white"/>
`, width, len(rows)*rowHeight+margin)
	for i, r := range rows {
		top := i*rowHeight + margin
		svg = fmt.Appendf(svg, "<text x=\"%d\" y=\"%d\" font-weight=\"bold\">%s (%.3gx)</text>\n", margin, top+12, plain(r.work), r.ratio())
		bar := func(y int, name, color string, value float64) {
			length := barWidth * value / max(r.ours, r.theirs)
			svg = fmt.Appendf(svg, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"16\" fill=\"%s\"/><text x=\"%.1f\" y=\"%d\">%s: %s</text>\n",
				margin, y, length, color, margin+length+6, y+13, plain(name), r.figure(value))
		}
		bar(top+19, "crdkit", "#326ce5", r.ours)
		bar(top+38, r.peer, "#999", r.theirs)
	}
	return append(svg, "</svg>\n"...)
}
