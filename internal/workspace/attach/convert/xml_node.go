package convert

import (
	"context"
	"encoding/xml"
	"strings"
)

// xmlNode is an element of a part that is small enough to hold in memory, such as a slide or a chart.
type xmlNode struct {
	XMLName    xml.Name   `xml:""`
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []xmlNode  `xml:",any"`
	Text       string     `xml:",chardata"`
}

func (o *officeFile) loadTree(ctx context.Context, part string) (root xmlNode, err error) {
	err = o.decodeParts(ctx, &root, part)
	return root, err
}

func (n xmlNode) getAttribute(name string) string {
	return getAttribute(xml.StartElement{Attr: n.Attributes}, name)
}

// getRelationshipID returns r:id, which an element may have beside an id without a namespace.
func (n xmlNode) getRelationshipID() string {
	for _, attribute := range n.Attributes {
		if attribute.Name.Local == "id" && attribute.Name.Space != "" {
			return attribute.Value
		}
	}
	return ""
}

// findChild follows a path of element names, and returns the zero node if there is no such descendant.
func (n xmlNode) findChild(names ...string) xmlNode {
	if len(names) == 0 {
		return n
	}
	for _, child := range n.Children {
		if child.XMLName.Local == names[0] {
			return child.findChild(names[1:]...)
		}
	}
	return xmlNode{}
}

// findAll returns the outermost descendants with the given name, in document order.
func (n xmlNode) findAll(name string) []xmlNode { return n.appendMatches(nil, name) }

func (n xmlNode) appendMatches(matches []xmlNode, name string) []xmlNode {
	for _, child := range n.Children {
		if child.XMLName.Local == name {
			matches = append(matches, child)
		} else {
			matches = child.appendMatches(matches, name)
		}
	}
	return matches
}

// joinText joins the text of the descendants with the given name.
func (n xmlNode) joinText(name, separator string) string {
	var texts []string
	for _, match := range n.findAll(name) {
		texts = append(texts, match.Text)
	}
	return strings.TrimSpace(strings.Join(texts, separator))
}
