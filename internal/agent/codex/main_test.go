package codex

import (
	"testing"

	"magi/internal/testkit/drivertest"
)

func TestMain(m *testing.M) { drivertest.Main(m) }
