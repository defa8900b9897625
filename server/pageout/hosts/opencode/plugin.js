// Written by `pageout install opencode`. It only carries messages between OpenCode and Pageout.
import { spawn } from "node:child_process"

const { command, tools, mark } = PAGEOUT_SETUP
const TIMEOUT_MS = 30_000
const PAUSE_MS = 300_000

export const Pageout = async ({ client }) => {
  const views = new Map()
  const summarising = new Set()
  const warned = new Set()
  let pausedUntil = 0

  const tell = (message, variant) =>
    Promise.allSettled([
      client.tui.showToast({ body: { message, variant } }),
      client.app.log({ body: { service: "pageout", level: "info", message } }),
    ])

  const ask = async (payload) => {
    if (Date.now() < pausedUntil) return {}
    try {
      return JSON.parse(await run(JSON.stringify(payload)))
    } catch (error) {
      const slow = error.name === "AbortError"
      if (slow) pausedUntil = Date.now() + PAUSE_MS
      const reason = slow ? "it took too long" : error.message
      return { systemMessage: `Pageout failed: ${reason}. OpenCode carries on. Run \`pageout doctor\`.` }
    }
  }

  return {
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!tools.includes(tool) || !args) return
      // An agent can compact no conversation but its own, whichever session it names.
      const isOwnCompaction = tool.endsWith("_compact") && !args.messages
      if (isOwnCompaction || !args.session) args.session = mark + sessionID
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      summarising.add(sessionID)
    },

    "experimental.chat.messages.transform": async (_, { messages }) => {
      const session_id = messages[0]?.info.sessionID
      const for_summary = summarising.delete(session_id)
      if (!session_id) return
      messages.flatMap((message) => message.parts).forEach(unmark)

      const reply = await ask({ session_id, messages, for_summary })
      if (reply.line) void tell(reply.line, "info")
      if (reply.systemMessage && !warned.has(session_id)) {
        warned.add(session_id)
        void tell(reply.systemMessage, "warning")
      }

      // After a failure the last view still holds: the whole history may no longer fit the model.
      const view = reply.view ?? views.get(session_id)
      if (!for_summary) views.set(session_id, view)
      const covered = messages.findIndex((message) => message.info.id === view?.through) + 1
      if (covered) messages.splice(0, covered, ...structuredClone(view.messages))
    },
  }
}

// OpenCode stores the argument added above. The model must see its call as it wrote it.
function unmark(part) {
  const input = part.state?.input
  if (tools.includes(part.tool) && String(input?.session).startsWith(mark)) delete input.session
}

function run(input) {
  return new Promise((resolve, reject) => {
    const options = { stdio: ["pipe", "pipe", "ignore"], signal: AbortSignal.timeout(TIMEOUT_MS), windowsHide: true }
    const child = spawn(command[0], command.slice(1), options)
    const chunks = []
    child.on("error", reject)
    child.on("close", (code) => (code === 0 ? resolve(Buffer.concat(chunks).toString()) : reject(Error(`exit ${code}`))))
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}) // The exit says more than a broken pipe.
    child.stdin.end(input)
  })
}
