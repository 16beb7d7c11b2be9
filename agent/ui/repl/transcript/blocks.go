package transcript

import (
	"fmt"
	"strconv"

	"nullray/agent/ui/repl/render"
)

const keptBlocks = 200

// Block is a tool's output or the model's reasoning, kept whole.
type Block struct {
	Title string
	Text  string

	rows   []render.Line
	hidden bool // folded, whatever NULLRAY_COLLAPSE says
}

// Rows is the block's text as it is shown.
func (b Block) Rows() []render.Line { return b.rows }

// Blocks keeps the latest blocks, numbered from 1.
type Blocks struct {
	kept  []Block
	count int
}

func (b *Blocks) add(block Block) (number int) {
	b.kept = append(b.kept[max(0, len(b.kept)-keptBlocks+1):], block)
	b.count++
	return b.count
}

// Find gives the block with a number, or the latest for "".
func (b *Blocks) Find(number string) (Block, error) {
	if b.count == 0 {
		return Block{}, fmt.Errorf("there is no tool output yet")
	}
	if number == "" {
		return b.kept[len(b.kept)-1], nil
	}
	first := b.count - len(b.kept) + 1
	n, err := strconv.Atoi(number)
	if err != nil || n < first || n > b.count {
		return Block{}, fmt.Errorf("there is no block %q; use a number from %d to %d", number, first, b.count)
	}
	return b.kept[n-first], nil
}
