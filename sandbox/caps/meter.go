// Package caps limits a cell's memory, processes and processor time.
package caps

// Breach names a cap that was hit.
type Breach string

// Counts is how often each cap has been hit.
type Counts struct{}

// Meter watches a cell from inside.
type Meter struct{}

func (m *Meter) Enforce()            {}
func (m *Meter) Count() Counts       { return Counts{} }
func (m *Meter) Since(Counts) Breach { return "" }
