// Command reference writes the settings reference to the file that it is given.
package main

import (
	"log"
	"os"

	"nullray/profiles/manual"
)

func main() {
	if err := os.WriteFile(os.Args[1], []byte(manual.Reference()), 0o644); err != nil {
		log.Fatal(err)
	}
}
