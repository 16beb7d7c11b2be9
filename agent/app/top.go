package app

// Top is the App that the user talks to: this one, or a subagent's eldest parent.
func (a *App) Top() *App {
	for a.Parent != nil {
		a = a.Parent
	}
	return a
}
