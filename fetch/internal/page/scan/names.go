package scan

type element uint8

// The elements that hold an address, or change how what follows them is read.
const (
	elOther element = iota
	elA
	elArea
	elBase
	elEmbed
	elFrame
	elIframe
	elImage
	elImg
	elInput
	elLink
	elMeta
	elAudio
	elNoembed
	elNoframes
	elObject
	elPlaintext
	elScript
	elSource
	elStyle
	elSVG
	elTemplate
	elTextarea
	elTitle
	elTrack
	elUse
	elVideo
	elXmp
)

var elementNames = [...]string{
	elA: "a", elArea: "area", elAudio: "audio", elBase: "base", elEmbed: "embed", elFrame: "frame",
	elIframe: "iframe", elImage: "image", elImg: "img", elInput: "input", elLink: "link", elMeta: "meta",
	elNoembed: "noembed", elNoframes: "noframes", elObject: "object", elPlaintext: "plaintext",
	elScript: "script", elSource: "source", elStyle: "style", elSVG: "svg", elTemplate: "template",
	elTextarea: "textarea", elTitle: "title", elTrack: "track", elUse: "use", elVideo: "video", elXmp: "xmp",
}

type attr uint8

// The attributes that are read.
const (
	attrOther attr = iota
	attrHref
	attrSrc
	attrBackground
	attrContent
	attrCharset
	attrData
	attrHreflang
	attrHTTPEquiv
	attrImageSrcset
	attrName
	attrPoster
	attrRel
	attrShadowRootMode
	attrSrcset
	attrStyle
	attrType
	attrXlinkHref
	attrCount
)

var attrNames = [attrCount]string{
	attrHref: "href", attrSrc: "src", attrBackground: "background", attrContent: "content", attrData: "data",
	attrHTTPEquiv: "http-equiv", attrImageSrcset: "imagesrcset", attrName: "name", attrPoster: "poster",
	attrRel: "rel", attrShadowRootMode: "shadowrootmode", attrSrcset: "srcset", attrStyle: "style",
	attrCharset: "charset", attrHreflang: "hreflang", attrType: "type", attrXlinkHref: "xlink:href",
}

var elementIndex, attrIndex = newNameIndex(elementNames[:]), newNameIndex(attrNames[:])

// A nameIndex gives, by first letter and length, the position of the first name in a
// list that could match. It rejects nearly every other name without a comparison.
type nameIndex [32][16]uint8

func newNameIndex(names []string) (t nameIndex) {
	for i := len(names) - 1; i > 0; i-- {
		t[names[i][0]%32][len(names[i])] = uint8(i)
	}
	return t
}

func (t *nameIndex) mayHave(first byte, length int) bool {
	return uint(length) < 16 && t[first%32][length] != 0
}

// lookup returns the position of name in names, or 0. The name must have passed mayHave.
func (t *nameIndex) lookup(names []string, name []byte) int {
	for i := int(t[name[0]%32][len(name)]); i < len(names); i++ {
		if equalFold(name, names[i]) {
			return i
		}
	}
	return 0
}

func elementNamed(name []byte) element { return element(elementIndex.lookup(elementNames[:], name)) }

func attrNamed(name []byte) attr { return attr(attrIndex.lookup(attrNames[:], name)) }
