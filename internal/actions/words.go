package actions

import "strings"

// The words in this file are folded: in lower case, without punctuation.

func isLogOut(word string) bool {
	switch word {
	case "logout", "logoff", "signout", "signoff", "dologout", "mylogout", "userlogout", "customerlogout", "specialuserlogout", "endsession",
		"abmelden", "ausloggen", "uitloggen", "afmelden", "loggaut", "deconnexion", "déconnexion", "cerrarsesion":
		return true
	}
	return false
}

func isCart(word string) bool {
	switch word {
	case "cart", "basket", "bag", "trolley", "shoppingcart", "shoppingbag", "wishlist", "warenkorb", "panier", "carrito":
		return true
	}
	return false
}

func isAdd(word string) bool {
	switch word {
	case "add", "additem", "addproduct", "addgroup":
		return true
	}
	return false
}

// isAddToCart knows the words that say both: addtocart, add2basket, addproducttocart, cartadd.
func isAddToCart(word string) bool {
	before, after, found := strings.Cut(word, "add")
	if !found {
		return false
	}
	if isCart(before) {
		return isAdd("add" + after)
	}
	for _, between := range [...]string{"to", "2", "productto", "itemto", ""} {
		if rest, ok := strings.CutPrefix(after, between); ok && isCart(rest) {
			return before == "" || before == "ajax"
		}
	}
	return false
}

// namesCommand reports whether a parameter of this name tells a site what to do.
func namesCommand(name string) bool {
	switch name {
	case "action", "act", "a", "do", "op", "cmd", "command", "mode", "task", "route", "r", "controller", "method", "func", "function",
		"dispatch", "wcajax", "mainpage", "page":
		return true
	}
	return false
}

// holdsArticles reports whether the pages below a folder of this name only talk of things.
func holdsArticles(folder string) bool {
	switch folder {
	case "doc", "docs", "documentation", "manual", "reference", "guide", "guides", "tutorial", "tutorials", "howto", "learn", "examples",
		"help", "faq", "faqs", "kb", "support", "glossary", "dictionary", "define", "wiki", "features", "components", "plugins", "icons",
		"blog", "blogs", "news", "article", "articles", "post", "posts", "questions", "topic", "topics", "t",
		"tag", "tags", "tagged", "category", "categories", "search", "tree", "blob", "src", "package", "packages":
		return true
	}
	return false
}

// isFile reports whether a segment's extensions are those of a file that a page loads or offers.
func isFile(extensions string) bool {
	switch strings.ToLower(extensions[strings.LastIndexByte(extensions, '.')+1:]) {
	case "js", "mjs", "map", "css", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "mp4", "webm", "pdf", "zip", "md", "txt":
		return true
	}
	return false
}
