// Package comparison holds the suite that proves magi no looser and no noisier
// than an agent alone. It has only tests, which need the build tag "agents".
//
// A scripted model tries a list of actions in one turn, twice, with the same
// settings of the person's: in the agent's own headless mode, where a refusal
// stands for a question, and through magi in the matching mode, where every
// question is declined. Each action leaves a trace of its own, by which the test
// sees whether it happened.
package comparison
