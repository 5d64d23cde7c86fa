package gateway

import (
	"slices"
	"strings"

	"sansheng/internal/llm"
)

// Estimates for input that is not text.
const (
	imageTokens         = 3000
	opaqueBytesPerToken = 8
)

// signedNames are the members that hold a signature or encrypted data.
var signedNames = []string{"signature", "thought_signature", "encrypted_content", "encrypted_index"}

// textMasker masks the strings of a request in place, and estimates its size.
type textMasker struct {
	maskText func(string) string
	estimate llm.InputEstimate
}

// maskValue returns the masked value. Free-form data has no opaque members, and its names are text too.
func (m *textMasker) maskValue(value any, isData bool) any {
	switch value := value.(type) {
	case string:
		return m.maskString(value)
	case []any:
		for i, element := range value {
			value[i] = m.maskValue(element, isData)
		}
	case *object:
		if !isData {
			m.maskObject(value)
			break
		}
		for i, old := range value.members {
			value.members[i] = member{m.maskString(old.name), m.maskValue(old.value, true)}
		}
	}
	return value
}

func (m *textMasker) maskString(text string) string {
	if m.maskText != nil {
		text = m.maskText(text)
	}
	m.estimate.AddText(text)
	return text
}

func (m *textMasker) maskObject(parent *object) {
	parentType := parent.getString("type")
	// The provider rejects reasoning that differs from what it signed.
	isSignedReasoning := (parentType == "thinking" || parentType == "reasoning.text") && parent.getString("signature") != ""
	isImageSource := strings.HasPrefix(parent.getString("media_type"), "image/")
	for i, current := range parent.members {
		text, isString := current.value.(string)
		switch {
		case !isString || !isSignedReasoning && !isOpaque(parentType, current.name, text):
			parent.members[i].value = m.maskValue(current.value, isFreeForm(parentType, current.name))
		case isImageSource || strings.HasPrefix(text, "data:image/"):
			m.estimate.OpaqueTokens += imageTokens
		default:
			m.estimate.OpaqueTokens += len(text) / opaqueBytesPerToken
		}
	}
}

// isOpaque reports whether text, the member name of an object with the type parentType, is signed, encrypted or binary.
func isOpaque(parentType, name, text string) bool {
	if name == "data" || name == "file_data" {
		return parentType != "text"
	}
	prefix, _, _ := strings.Cut(text, ",")
	return slices.Contains(signedNames, name) || isURLName(name) && strings.HasPrefix(prefix, "data:") && strings.HasSuffix(prefix, ";base64")
}
