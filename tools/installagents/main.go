// Command installagents installs the pinned agents that `go test -tags agents` runs, and prints where they are.
// With -servers it installs the pinned model servers instead.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"magi/internal/testkit/agents"
	"magi/internal/testkit/localmodel"
)

func main() {
	log.SetFlags(0)
	servers := flag.Bool("servers", false, "install llama.cpp and Ollama")
	flag.Parse()
	if *servers {
		if err := localmodel.Install(context.Background(), os.Stderr); err != nil {
			log.Fatal(err)
		}
		return
	}
	for _, a := range agents.Pinned() {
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
