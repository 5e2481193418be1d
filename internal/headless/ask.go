package headless

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// asker puts approvals to the person at a terminal.
type asker struct {
	keys keyboard
	out  io.Writer
}

var titles = map[agentproto.ApprovalKind]string{
	agentproto.AskCommand: "Run this command?",
	agentproto.AskEdit:    "Make this edit?",
	agentproto.AskRead:    "Read this?",
	agentproto.AskPlan:    "Go ahead with this plan?",
}

// ask returns an error if ctx or the input ends first.
func (a asker) ask(ctx context.Context, approval agentproto.Approval) (agentproto.Answer, error) {
	dropped, err := a.keys.dropTyped(ctx)
	if err != nil {
		return agentproto.Answer{}, err
	}
	if dropped {
		fmt.Fprintln(a.out, "\n(What you typed before this question was dropped.)")
	}
	if len(approval.Questions) > 0 {
		return a.askQuestions(ctx, approval.Questions)
	}
	a.show(approval)
	choices := "y to allow"
	if approval.Grant != "" {
		choices += ", a to allow the same for this session"
	}
	for {
		line, err := a.prompt(ctx, choices+", n [REASON] to decline: ")
		switch word, reason, _ := strings.Cut(strings.ToLower(line), " "); {
		case err != nil:
			return agentproto.Answer{}, err
		case word == "n" || word == "no":
			return agentproto.Answer{Decision: agentproto.Decline, Reason: strings.TrimSpace(line[len(word):])}, nil
		case reason != "": // "y but not there" is no yes
		case word == "y" || word == "yes":
			return agentproto.Answer{Decision: agentproto.Allow}, nil
		case word == "a" && approval.Grant != "":
			return agentproto.Answer{Decision: agentproto.AllowSession}, nil
		}
	}
}

// show writes all that would be allowed, with nothing stripped or cut.
func (a asker) show(approval agentproto.Approval) {
	title := cmp.Or(titles[approval.Kind], "Use this tool?")
	if approval.TaskID != "" {
		title = "A task asks: " + title
	}
	if approval.Outside {
		title += " It may be outside the session's folder."
	}
	fmt.Fprintln(a.out, title)
	if len(approval.Changes) != 1 || approval.Changes[0].Path != approval.Subject {
		a.quote(approval.Subject)
	}
	a.quote(approval.Detail)
	for _, change := range approval.Changes {
		a.quote(fmt.Sprintf("%s (%s)\n%s", change.Path, change.Kind, change.Diff))
	}
	if approval.Grant != "" && approval.Kind == agentproto.AskEdit {
		fmt.Fprintf(a.out, "For the session, that means: %s.\n", plaintext.Line(approval.Grant))
	}
}

// quote marks each line, so that none can pass for magi's own.
func (a asker) quote(text string) {
	for line := range strings.Lines(plaintext.Reveal(text)) {
		fmt.Fprintln(a.out, "│", strings.TrimSuffix(line, "\n"))
	}
}

func (a asker) askQuestions(ctx context.Context, questions []agentproto.Question) (agentproto.Answer, error) {
	answer := agentproto.Answer{Decision: agentproto.Allow}
	for _, question := range questions {
		a.quote(question.Text)
		for i, option := range question.Options {
			a.quote(strings.TrimSpace(fmt.Sprintf("%d. %s  %s", i+1, option.Label, option.Description)))
		}
		prompt := "Your answer: "
		if len(question.Options) > 0 {
			if prompt = "A number, or your own answer: "; question.Multiple {
				prompt = "Numbers, or your own answer: "
			}
		}
		line, err := a.prompt(ctx, prompt)
		if err != nil {
			return answer, err
		}
		answer.Answers = append(answer.Answers, chosen(question, line))
	}
	return answer, nil
}

// chosen returns the labels that line numbers or, if it is anything else, line itself.
func chosen(question agentproto.Question, line string) (labels []string) {
	for field := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || n > len(question.Options) {
			return []string{line}
		}
		labels = append(labels, question.Options[n-1].Label)
	}
	if len(labels) == 0 || len(labels) > 1 && !question.Multiple {
		return []string{line}
	}
	return labels
}

// prompt returns a line that is not empty.
func (a asker) prompt(ctx context.Context, text string) (line string, err error) {
	for line == "" && err == nil {
		fmt.Fprint(a.out, text)
		line, err = a.keys.readLine(ctx)
	}
	if err != nil {
		fmt.Fprintln(a.out)
	}
	return line, err
}
