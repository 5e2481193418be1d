package codex

import (
	"testing"

	"magi/internal/agent/drivertest"
)

func TestMain(m *testing.M) { drivertest.Main(m) }
