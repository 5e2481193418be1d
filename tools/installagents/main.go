// Command installagents installs the pinned agents that `go test -tags agents` runs, and prints where they are.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"magi/internal/testkit/agents"
)

func main() {
	log.SetFlags(0)
	for _, a := range append(agents.All(), agents.OpenCode1) {
		if a.Program == "" {
			continue
		}
		if err := a.Install(context.Background(), os.Stderr); err != nil {
			log.Fatal(err)
		}
		path, err := a.Path()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
	}
}
