// Turns what OpenCode would allow into a request, so that magi's gate sees it
// first. The request's message says what OpenCode alone would have done.
import os from "node:os"
import path from "node:path"

const data = path.join(process.env.XDG_DATA_HOME || path.join(os.homedir(), ".local/share"), "opencode")
const plans = path.join(os.homedir(), ".opencode/plan")
const ownFolders = { read: [plans, path.join(data, "shell"), path.join(data, "tool-output")], edit: [plans] }

// These touch only the agent's own state, or come before another action that names the same path.
const unchecked = ["question", "todowrite", "skill", "subagent", "external_directory"]

// These change things, and OpenCode evaluates no permission for them.
const unevaluated = /^opencode[._](worktree_create|session_move)$/

const onOwnFiles = ({ action, resources }) =>
  resources.every((file) => ownFolders[action]?.some((folder) => path.normalize(file).startsWith(folder + path.sep)))

export default {
  id: "magi.gate",
  async setup(context) {
    // An OpenCode that a command starts must not load magi's plugins.
    const own = process.env.MAGI_OPENCODE_CONFIG_CONTENT
    if (own) process.env.OPENCODE_CONFIG_CONTENT = own
    else delete process.env.OPENCODE_CONFIG_CONTENT

    await context.tool.hook("execute.before", async ({ tool, sessionID, agent, messageID, id, input }) => {
      if (!unevaluated.test(tool)) return
      const source = { type: "tool", messageID, id }
      await context.permission.assert({ sessionID, agent, source, action: tool, resources: ["*"], metadata: { input } })
    })

    await context.permission.hook("evaluate", (request) => {
      if (request.effect === "deny") return
      if (context.options.ownTools.includes(request.action)) {
        request.effect = "allow"
      } else if (request.effect === "ask" || !(unchecked.includes(request.action) || onOwnFiles(request))) {
        request.message = JSON.stringify({ effect: request.effect, agent: request.agent, message: request.message })
        request.effect = "ask"
      }
    })
  },
}
