package app

// Live gives a line for each thing that is under way beside the App's own loop. A
// feature provides it, and the REPL shows the lines while a job runs.
type Live func() []string
