package checkpoint

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"magi/internal/testkit/gittest"
)

// Each file has a line for each writer, far enough apart to merge, and one that they all fight over.
const (
	agentLine, personLine, otherLine, contestedLine = 0, 2, 4, 6

	blank = "-\n.\n-\n..\n-\n...\n-\n"
)

// play is one random history of an agent, a person and a second session in one folder.
type play struct {
	world
	agent, other *actor
	random       *rand.Rand
	edits        int
	// contested has the files whose contested line somebody else changed after the agent.
	contested map[string]bool
}

var playFiles = []string{"a", "dir/b", "dir/c", "secret.env"}

// change returns a file with one of its lines made new.
func (p *play) change(name string, line int) files {
	lines := strings.SplitAfter(p.Read()[name], "\n")
	p.edits++
	lines[line] = fmt.Sprintln("edit", p.edits)
	return files{name: strings.Join(lines, "")}
}

func (p *play) anyFile() string { return playFiles[p.random.IntN(len(playFiles))] }

func (p *play) between() {
	for range p.random.IntN(3) {
		switch name := p.anyFile(); p.random.IntN(5) {
		case 0:
			p.Write(p.change(name, personLine))
		case 1:
			p.Write(p.change(name, contestedLine))
			p.contested[name] = true
		case 2:
			p.other.run(func() { p.other.edit(p.change(name, otherLine)) })
		case 3:
			p.Write(files{fmt.Sprint("mine", p.random.IntN(1000)): blank})
		default:
			p.Commit("between")
		}
	}
}

func (p *play) turn() {
	order := p.random.Perm(len(playFiles))
	own, others := playFiles[order[0]], playFiles[order[1]]
	line := []int{agentLine, agentLine, contestedLine}[p.random.IntN(3)]
	p.agent.run(func() {
		if own == "secret.env" || p.random.IntN(2) == 0 {
			p.agent.edit(p.change(own, line))
			p.Write(p.change(p.anyFile(), personLine))
			return
		}
		p.agent.command(func() { p.Write(p.change(own, line)).Write(files{fmt.Sprint("made/", p.edits): blank}) })
		p.other.run(func() { p.other.edit(p.change(others, otherLine)) })
	})
}

func TestARewindTakesBackOnlyTheAgentsWorkAndUndoRestoresEveryByte(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := inRepo(t, files{".gitignore": "*.env\n", "a": blank, "dir/b": blank, "dir/c": blank, "secret.env": blank})
			p := play{world: w, agent: w.session(), other: w.session(), random: rand.New(rand.NewPCG(seed, 0)), contested: map[string]bool{}}
			runs := 1 + p.random.IntN(4)
			target := p.random.IntN(runs)
			var then files
			for i := range runs {
				if i == target {
					then, p.contested = w.Read(), map[string]bool{}
				}
				p.turn()
				p.between()
			}

			now := w.Read()
			result := p.agent.rewind(fmt.Sprint(target + 1))
			want := maps.Clone(now)
			maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasPrefix(name, "made/") && then[name] == "" })
			for _, name := range playFiles {
				if slices.Contains(result.LeftAlone, name) {
					gittest.Equal(t, p.contested[name], true)
					continue
				}
				lines, old := strings.SplitAfter(now[name], "\n"), strings.SplitAfter(then[name], "\n")
				lines[agentLine] = old[agentLine]
				if !p.contested[name] {
					lines[contestedLine] = old[contestedLine]
				}
				want[name] = strings.Join(lines, "")
			}
			w.Want(want)
			p.agent.undo()
			w.Want(now)
		})
	}
}
