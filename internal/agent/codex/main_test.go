package codex

import (
	"context"
	"os"
	"testing"

	"magi/internal/testkit/drivertest"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == RelayCommand {
		RunRelay(context.Background())
		return
	}
	drivertest.Main(m)
}
