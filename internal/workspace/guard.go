package workspace

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Trust says whose programs git may run to convert, merge or fetch files.
type Trust int

// The degrees of trust.
const (
	// TrustNobody runs none: filtered files come as git stores them.
	TrustNobody Trust = iota
	// TrustPerson runs those of the person's own config, unless the repository's
	// config names a program too. One can start the other, as Git LFS starts ssh.
	TrustPerson
	// TrustRepository runs them all.
	TrustRepository
)

// set overrides a setting. Its key may hold "=", which -c cannot express.
func (g Git) set(key, value string) Git {
	variable := "MAGI_GIT_" + strconv.Itoa(len(g.flags))
	g.flags = append(slices.Clip(g.flags), "--config-env="+key+"="+variable)
	return g.WithEnv(variable + "=" + value)
}

// converts reports whether a setting names a program that converts or merges files.
func (s setting) converts() bool {
	return slices.Contains([]string{"filter.clean", "filter.smudge", "filter.process", "merge.driver"}, s.name())
}

// runsOnCheckout reports whether a setting can start a program as files are checked out or merged.
func (s setting) runsOnCheckout() bool {
	lfsAgent := strings.HasPrefix(s.key, "lfs.") && (strings.Contains(s.key, ".customtransfer.") || strings.Contains(s.key, ".extension."))
	return s.converts() && s.runsOnReading() || s.name() == "merge.driver" || s.runsOnFetching() || lfsAgent
}

// Guarded returns the repository with a git that runs only the programs which trust
// allows. It reads the config of this very working tree, since an include can depend on it.
func (r *Repo) Guarded(ctx context.Context, trust Trust) (*Repo, error) {
	settings, err := gitSettings(ctx, r.Root)
	if err != nil {
		return nil, err
	}
	guarded := *r
	guarded.trust, guarded.git, guarded.Withheld = trust, Git{Dir: r.Root}, nil
	for _, s := range settings {
		if trust == TrustPerson && s.own && s.runsOnCheckout() {
			guarded.Withheld = append(guarded.Withheld, s.key)
		}
	}
	guarded.git.online = trust != TrustNobody && len(guarded.Withheld) == 0
	for _, s := range settings {
		switch {
		case s.name() == "hook.command": // not every git can turn off a whole event
			guarded.git = guarded.git.set(strings.TrimSuffix(s.key, "command")+"enabled", "false")
		case guarded.git.online:
		case s.name() == "merge.driver":
			guarded.git = guarded.git.set(s.key, "git merge-file --quiet %A %O %B")
		case s.converts(), s.name() == "filter.required" && trust == TrustNobody:
			guarded.git = guarded.git.set(s.key, "")
		}
	}
	return &guarded, nil
}

// Nested opens the repository at a path in this one, with the same trust. It
// returns [ErrNoRepo] if that folder is not the top of one.
func (r *Repo) Nested(ctx context.Context, path string) (*Repo, error) {
	nested, err := OpenTop(ctx, r.Path(path))
	if err != nil {
		return nil, err
	}
	return nested.Guarded(ctx, r.trust)
}
