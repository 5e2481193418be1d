package session

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The index has a term for each character of a word: that one and the next two.
// "token" is "tok oke ken en n". So any part of a word can be found, in any
// script. FTS5's own trigram tokenizer finds nothing shorter than three
// characters, which most Chinese and Japanese words are.
const gramRunes = 3

// words returns the words of text, without case or accents.
func words(text string) []string {
	fold := func(r rune) rune {
		switch {
		case r >= 0x300 && r <= 0x36f: // the accents of Latin, Greek and Cyrillic
			return -1
		case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
			return unicode.ToLower(unicode.ToUpper(r)) // which also makes one letter of σ and ς
		}
		return ' '
	}
	return strings.Fields(norm.NFC.String(strings.Map(fold, norm.NFKD.String(text))))
}

// trigrams returns the terms of a run of words.
func trigrams(words []string) (terms []string) {
	for _, word := range words {
		var starts []int
		for start := range word {
			starts = append(starts, start)
		}
		for i, start := range starts {
			if i+gramRunes < len(starts) {
				terms = append(terms, word[start:starts[i+gramRunes]])
			} else {
				terms = append(terms, word[start:])
			}
		}
	}
	return terms
}

// indexTerms returns the terms of a text. What stands between spaces is needed only once.
func indexTerms(text string) string {
	var out strings.Builder
	seen := map[string]bool{}
	for field := range strings.FieldsSeq(text) {
		if seen[field] {
			continue
		}
		seen[field] = true
		for _, term := range trigrams(words(field)) {
			out.WriteString(term)
			out.WriteByte(' ')
		}
	}
	return out.String()
}

// matchAll returns the FTS5 expression for texts that contain every one of
// parts. Terms have only letters, digits and marks, so none is an operator.
func matchAll(parts []string) string {
	var phrases []string
	for _, part := range parts {
		words := words(part)
		if len(words) == 0 {
			continue
		}
		// The last word may go on in the text, so its short terms would not match.
		terms := trigrams(words)
		if len([]rune(words[len(words)-1])) >= gramRunes {
			phrases = append(phrases, `"`+strings.Join(terms[:len(terms)-(gramRunes-1)], " ")+`"`)
		} else {
			terms = append(trigrams(words[:len(words)-1]), words[len(words)-1])
			phrases = append(phrases, `"`+strings.Join(terms, " ")+`"*`)
		}
	}
	return strings.Join(phrases, " ")
}
