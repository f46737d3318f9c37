package writer

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A page shows all the labels of a set of tabs and then one panel. The writers put each
// label before its own panel instead.

func isTabList(n *html.Node) bool {
	return attribute(n, "role") == "tablist" || hasClass(n, "tabbed-labels", "nav-tabs")
}

func isTabPanel(n *html.Node) bool {
	return attribute(n, "role") == "tabpanel" || hasClass(n, "tabbed-block", "tab-pane")
}

// labelOf returns the label of a panel, or nil.
func (s *source) labelOf(panel *html.Node) *html.Node {
	if _, known := s.tabLabels[panel]; !known { // the list of tabs may have been left out
		for set, up := panel.Parent, 0; set != nil && up < 3; set, up = set.Parent, up+1 {
			if list := find(set, isTabList); list != nil {
				s.labelPanels(list)
				break
			}
		}
	}
	return s.tabLabels[panel]
}

// labelPanels finds the panels of a list of tabs, and reports whether it labelled any.
func (s *source) labelPanels(list *html.Node) (labelled bool) {
	if find(list, isTabPanel) != nil { // an accordion, whose labels are in place
		return false
	}
	tabs := outermost(list, func(n *html.Node) bool { return attribute(n, "role") == "tab" })
	if len(tabs) == 0 {
		tabs = childElements(list)
	}
	var panels []*html.Node
	for set, up := list.Parent, 0; set != nil && up < 3 && len(panels) == 0; set, up = set.Parent, up+1 {
		panels = outermostFrom(list, set, isTabPanel)
	}
	for i, panel := range panels {
		id, labelID := attribute(panel, "id"), attribute(panel, "aria-labelledby")
		at := slices.IndexFunc(tabs, func(tab *html.Node) bool {
			return id != "" && attribute(tab, "aria-controls") == id || labelID != "" && attribute(tab, "id") == labelID
		})
		if at < 0 && len(panels) >= len(tabs) && i < len(tabs) {
			at = i
		}
		if at >= 0 {
			if s.tabLabels == nil {
				s.tabLabels = map[*html.Node]*html.Node{}
			}
			s.tabLabels[panel], labelled = tabs[at], true
		}
	}
	return labelled
}

// tabLabel returns the text of a panel's label, or "" if the panel is empty or starts with that text.
func (s *source) tabLabel(panel *html.Node) string {
	label := s.labelOf(panel)
	if label == nil {
		return ""
	}
	text, whole := leadingText(label, 200)
	start, _ := leadingText(panel, len(text))
	isTitled := start == text || strings.HasPrefix(start, text) && find(panel, func(n *html.Node) bool { return roleOfTag(n.DataAtom) == roleHeading }) != nil
	if !whole || start == "" || isTitled {
		return ""
	}
	return text
}

// outermost returns the first elements below root that match, but not those inside them.
func outermost(root *html.Node, match func(*html.Node) bool) []*html.Node {
	return outermostFrom(root.FirstChild, root, match)
}

func outermostFrom(n, root *html.Node, match func(*html.Node) bool) (found []*html.Node) {
	for seen := 0; n != nil && seen < maxLookAhead; seen++ {
		matches := n.Type == html.ElementNode && match(n)
		if matches {
			found = append(found, n)
		}
		n = next(n, root, !matches)
	}
	return found
}
