package agentproto

func init() {
	register[SessionCreated]()
	register[SessionRenamed]()
	register[SessionMoved]()
	register[SessionDeleted]()
	register[Snapshot]()
	register[Rewound]()
	register[Forked]()
	register[RaceStarted]()
	register[Merged]()
	register[SelectionChanged]()
	register[ModeChanged]()
	register[PermissionsChanged]()
	register[CommandsChanged]()
	register[CatalogChanged]()
	register[SessionsChanged]()
	register[AgentSynced]()
	register[Handoff]()
	register[Retry]()
	register[RunStarted]()
	register[Limit]()
	register[RunResumed]()
	register[ResumeCancelled]()
	register[Checkpoint]()
	register[RunFinished]()
	register[StopStarted]()
	register[StopFinished]()
	register[InputQueued]()
	register[InputRemoved]()
	register[InputPersisted]()
	register[InputReturned]()
	register[QueueHeld]()
	register[MessageDelta]()
	register[MessageReconcile]()
	register[Tool]()
	register[ToolOutput]()
	register[Task]()
	register[Todos]()
	register[Usage]()
	register[Approval]()
	register[ApprovalResolved]()
	register[Notice]()
}

// EventName implements [Payload].
func (SessionCreated) EventName() string { return "session.created" }

// EventName implements [Payload].
func (SessionRenamed) EventName() string { return "session.renamed" }

// EventName implements [Payload].
func (SessionDeleted) EventName() string { return "session.deleted" }

// EventName implements [Payload].
func (Snapshot) EventName() string { return "session.snapshot" }

// EventName implements [Payload].
func (Rewound) EventName() string { return "session.rewound" }

// EventName implements [Payload].
func (SelectionChanged) EventName() string { return "selection.changed" }

// EventName implements [Payload].
func (ModeChanged) EventName() string { return "mode.changed" }

// EventName implements [Payload].
func (CommandsChanged) EventName() string { return "commands.changed" }

// EventName implements [Payload].
func (CatalogChanged) EventName() string { return "catalog.changed" }

// EventName implements [Payload].
func (AgentSynced) EventName() string { return "agent.synced" }

// EventName implements [Payload].
func (Handoff) EventName() string { return "agent.handoff" }

// EventName implements [Payload].
func (Retry) EventName() string { return "agent.retrying" }

// EventName implements [Payload].
func (RunStarted) EventName() string { return "run.started" }

// EventName implements [Payload].
func (Limit) EventName() string { return "run.limited" }

// EventName implements [Payload].
func (RunResumed) EventName() string { return "run.resumed" }

// EventName implements [Payload].
func (ResumeCancelled) EventName() string { return "resume.cancelled" }

// EventName implements [Payload].
func (Checkpoint) EventName() string { return "run.checkpoint" }

// EventName implements [Payload].
func (RunFinished) EventName() string { return "run.finished" }

// EventName implements [Payload].
func (StopStarted) EventName() string { return "stop.started" }

// EventName implements [Payload].
func (StopFinished) EventName() string { return "stop.finished" }

// EventName implements [Payload].
func (InputQueued) EventName() string { return "input.queued" }

// EventName implements [Payload].
func (InputRemoved) EventName() string { return "input.removed" }

// EventName implements [Payload].
func (InputReturned) EventName() string { return "input.returned" }

// EventName implements [Payload].
func (InputPersisted) EventName() string { return "input.persisted" }

// EventName implements [Payload].
func (QueueHeld) EventName() string { return "queue.held" }

// EventName implements [Payload].
func (MessageDelta) EventName() string { return "message.delta" }

// EventName implements [Payload].
func (MessageReconcile) EventName() string { return "message.reconcile" }

// EventName implements [Payload].
func (Tool) EventName() string { return "tool.updated" }

// EventName implements [Payload].
func (ToolOutput) EventName() string { return "tool.output" }

// EventName implements [Payload].
func (Task) EventName() string { return "task.updated" }

// EventName implements [Payload].
func (Todos) EventName() string { return "todos.updated" }

// EventName implements [Payload].
func (Usage) EventName() string { return "usage.updated" }

// EventName implements [Payload].
func (Approval) EventName() string { return "approval.requested" }

// EventName implements [Payload].
func (ApprovalResolved) EventName() string { return "approval.resolved" }

// EventName implements [Payload].
func (Notice) EventName() string { return "notice" }
