package trust

import (
	"context"

	"magi/internal/config"
	"magi/internal/workspace"
)

// GitItems returns the items for what [workspace.GitPrograms] lists.
func GitItems(programs []string) (items []Item) {
	for _, program := range programs {
		items = append(items, NewItem(program, "git"))
	}
	return items
}

// ForGit says whose programs git may run when magi checks out or merges for a folder.
func ForGit(ctx context.Context, home config.Home, folder string) workspace.Trust {
	record := Load(home, folder)
	if !record.Exists {
		return workspace.TrustPerson
	}
	if programs, err := workspace.GitPrograms(ctx, folder); err != nil || len(record.Untrusted(GitItems(programs))) > 0 {
		return workspace.TrustPerson
	}
	return workspace.TrustRepository
}
