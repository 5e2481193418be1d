package headless

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"magi/agentproto"
	"magi/internal/permission"
	"magi/internal/plaintext"
)

// asker puts approvals to the person at a terminal.
type asker struct {
	keys keyboard
	out  io.Writer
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
	if permission.ForSession(approval) != "" {
		choices += ", a to allow that for this session"
	}
	if len(approval.Offer) > 0 {
		choices += ", r in this repository, e RULE to change it"
	}
	for {
		line, err := a.prompt(ctx, choices+", n [REASON] to decline: ")
		word, rest, _ := strings.Cut(line, " ")
		rest = strings.TrimSpace(rest)
		switch word = strings.ToLower(word); {
		case err != nil:
			return agentproto.Answer{}, err
		case word == "n" || word == "no":
			return agentproto.Answer{Decision: agentproto.Decline, Reason: rest}, nil
		case word == "e" && len(approval.Offer) > 0:
			approval.Offer = a.changeOffer(approval.Offer, rest)
		case rest != "": // "y but not there" is no yes
		case word == "y" || word == "yes":
			return agentproto.Answer{Decision: agentproto.Allow}, nil
		case word == "a" && permission.ForSession(approval) != "":
			return agentproto.Answer{Decision: agentproto.AllowSession, Rules: approval.Offer}, nil
		case word == "r" && len(approval.Offer) > 0:
			return agentproto.Answer{Decision: agentproto.AllowRepository, Rules: approval.Offer}, nil
		}
	}
}

func (a asker) changeOffer(offer []agentproto.Rule, text string) []agentproto.Rule {
	rule, err := permission.ParseRule(text)
	if err != nil {
		fmt.Fprintln(a.out, plaintext.Line(err.Error()))
		return offer
	}
	a.showOffer(rule.String())
	return []agentproto.Rule{rule}
}

func (a asker) showOffer(offer string) {
	fmt.Fprintln(a.out, "Can be allowed from now on:", plaintext.Reveal(offer))
}

// show writes all that would be allowed, with nothing stripped or cut.
func (a asker) show(approval agentproto.Approval) {
	title := permission.Title(approval)
	if approval.TaskID != "" {
		title = plaintext.Line(cmp.Or(approval.Agent, "A task")) + " asks: " + title
	}
	fmt.Fprintln(a.out, strings.Join(append([]string{title}, permission.Warnings(approval)...), " "))
	if len(approval.Changes) != 1 || approval.Changes[0].Path != approval.Subject {
		a.quote(approval.Subject)
	}
	for _, detail := range permission.Details(approval) {
		a.quote(detail)
	}
	for _, change := range approval.Changes {
		a.quote(fmt.Sprintf("%s (%s)\n%s", change.Path, change.Kind, change.Diff))
	}
	if offer := permission.ForSession(approval); offer != "" {
		a.showOffer(offer)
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
