package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"magi/internal/gateway"
)

const (
	tokenVariable         = "MAGI_HTTP_TOKEN"     //nolint:gosec // only its name
	redisPasswordVariable = "MAGI_REDIS_PASSWORD" //nolint:gosec // only its name
	// handoverVariable names the descriptor from which a gateway reads its secrets.
	handoverVariable = "MAGI_SECRETS_FD"
	// maxSecretBytes fits in a pipe that nobody is reading yet.
	maxSecretBytes = 16 << 10
)

// secretVariables are the gateway's. An agent that had them could approve its own commands, forge a
// result, or read every conversation.
var secretVariables = []string{tokenVariable, gateway.SecretVariable, redisPasswordVariable}

// secrets are values by their variable's name.
type secrets map[string]string

func secretsInEnvironment() secrets {
	found := secrets{}
	for _, name := range secretVariables {
		if value := os.Getenv(name); value != "" {
			found[name] = value
		}
	}
	return found
}

// guardSecrets keeps the secrets from every process that cmd may start, and from whatever looks at
// this one. Any command can start an agent, and a shell that has them passes them to all.
func (a *app) guardSecrets(cmd *cobra.Command) (err error) {
	if address, _ := cmd.Flags().GetString("http"); address != "" {
		redisURL, _ := cmd.Flags().GetString("redis") // they go together
		a.secrets, err = takeSecrets(redisURL)
	} else if len(secretsInEnvironment()) > 0 {
		err = restart(os.Args)
	}
	return err
}

// takeSecrets returns the gateway's secrets. If they are where other processes can read them, it
// starts the command again, and hands them over through a pipe.
func takeSecrets(redisURL string) (secrets, error) {
	found, args := secretsInEnvironment(), slices.Clone(os.Args)
	if bare, password := gateway.SplitRedisPassword(redisURL, found[redisPasswordVariable]); password != "" && os.Getenv(handoverVariable) == "" {
		found[redisPasswordVariable] = password
		for i := range args {
			args[i] = strings.Replace(args[i], redisURL, bare, 1)
		}
	}
	if len(found) > 0 {
		return nil, found.handOver(args)
	}
	fd, err := strconv.Atoi(os.Getenv(handoverVariable))
	if err != nil {
		return found, nil //nolint:nilerr // there are none
	}
	pipe := os.NewFile(uintptr(fd), handoverVariable)
	defer pipe.Close()
	return found, errors.Join(json.NewDecoder(pipe).Decode(&found), os.Unsetenv(handoverVariable))
}

func (s secrets) handOver(args []string) error {
	text, _ := json.Marshal(s) // strings always encode
	if len(text) > maxSecretBytes {
		return misusef("%s are over %d KiB together", strings.Join(secretVariables, ", "), maxSecretBytes>>10)
	}
	var pipe [2]int
	if err := syscall.Pipe(pipe[:]); err != nil { // os.Pipe's would not outlast the exec
		return os.NewSyscallError("pipe", err)
	}
	in := os.NewFile(uintptr(pipe[1]), "secrets")
	_, err := in.Write(text)
	if err := errors.Join(err, in.Close(), os.Setenv(handoverVariable, strconv.Itoa(pipe[0]))); err != nil {
		return err
	}
	return restart(args)
}

// restart replaces this process with one that never had the secrets. Unsetting them would not do:
// ps and /proc show any process of the user's the environment and arguments that another began with.
func restart(args []string) error {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(secretVariables, name)
	})
	program, err := os.Executable()
	if err == nil {
		err = syscall.Exec(program, args, env) //nolint:gosec // this very command
	}
	return fmt.Errorf("start again without the gateway's secrets in the environment: %w", err)
}
