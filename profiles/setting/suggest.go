package setting

import "strings"

// DidYouMean is "; did you mean X?" for the name closest to typo, or "" if none is close.
func DidYouMean(typo string, names []string) string {
	best, bestDistance := "", min(len(typo)/3+1, 4)
	for _, name := range names {
		if name == "" || len(typo) > 2*len(name) {
			continue
		}
		if d := editDistance(strings.ToLower(typo), strings.ToLower(name)); d <= bestDistance && (best == "" || d < bestDistance) {
			best, bestDistance = name, d
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
