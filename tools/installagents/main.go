// Command installagents installs the pinned agents and model servers that `go test -tags agents` runs, and prints where the agents are.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/localmodel"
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
	if err := localmodel.Install(context.Background(), os.Stderr); err != nil {
		log.Fatal(err)
	}
}
