// Written by `pageout install pi`. It only carries messages between pi and Pageout.
import { execFile } from "node:child_process"

const { commands, tools, mark } = PAGEOUT_SETUP
const TIMEOUT_MS = 30_000
const TOKENS_BEFORE_RETRY = 20_000
const DEFAULT_RESERVE_TOKENS = 16_384

export default function (pi) {
  let checkAt = 0
  let reported = 0
  let warned = false
  let pendingEdits = []

  const tell = (ctx, text, level) => (ctx.hasUI ? ctx.ui.notify(text, level) : console.error(text))

  const ask = async (event, ctx, fields) => {
    const { sessionManager } = ctx
    const tokens = ctx.getContextUsage()?.tokens ?? 0
    const about = { session_id: sessionManager.getSessionId(), transcript_path: sessionManager.getSessionFile() }
    const reply = await run(commands[event], { ...about, ...sizesOf(pi, ctx), tokens, reported, ...fields }).catch((error) => ({
      systemMessage: `Pageout failed: ${error.message}. pi carries on without it. Run \`pageout doctor\`.`,
    }))
    if (event !== "archive") checkAt = reply.checkAt ?? tokens + TOKENS_BEFORE_RETRY
    if (reply.line) tell(ctx, reply.line, "info")
    if (reply.systemMessage && !warned) {
      warned = true
      tell(ctx, reply.systemMessage, "warning")
    }
    return reply
  }

  const compact = (ctx, fields) => {
    const { sessionManager } = ctx
    const context = sessionManager.buildSessionProjection().entries.map(({ sourceEntry, messages }) => ({
      id: sourceEntry.id,
      messages: withOverrides(messages, overridesOf(ctx)),
    }))
    return ask("compact", ctx, { ...fields, context, branch: sessionManager.getBranch() })
  }

  pi.on("session_start", () => {
    checkAt = reported = 0
  })

  pi.on("tool_call", ({ toolName, input }, { sessionManager }) => {
    if (!tools.includes(toolName)) return
    // An agent can compact no conversation but its own, whichever session it names.
    const isOwnCompaction = toolName.endsWith("__compact") && !input.messages?.length
    if (isOwnCompaction) checkAt = 0
    if (isOwnCompaction || !input.session) {
      input.session = `${mark}${sessionManager.getSessionId()} ${sessionManager.getSessionFile() ?? ""}`
    }
  })

  // pi cuts the middle out of a result of more than 20 KB, and Pageout's pages are a little longer.
  pi.on("tool_result", ({ toolName, details, structuredContent }) => {
    const isCut = tools.includes(toolName) && details?.fullOutputPath
    if (isCut && structuredContent?.content) return { content: structuredContent.content, structuredContent }
  })

  // A prompt may end a pause, in which the cache has expired, or follow a change to a model with a smaller window.
  pi.on("before_agent_start", async (_, ctx) => {
    const { sessionManager } = ctx
    const last_request = lastRequestIn(sessionManager.getBranch())
    if (!last_request || !sessionManager.appendContextEdit || !sessionManager.appendCompaction) return
    reported = inputTokens(last_request.usage)
    const tokensBefore = ctx.getContextUsage()?.tokens ?? 0
    const { due } = await ask("check", ctx, { last_request })
    if (!due) return
    const { compaction, edits = [] } = await compact(ctx, { due })
    // This event cannot return entries.
    if (compaction) {
      const { summary, firstKeptEntryId, details } = compaction
      sessionManager.appendCompaction(summary, firstKeptEntryId, tokensBefore, details, true)
    }
    for (const { targetId, replacement } of edits) sessionManager.appendContextEdit(targetId, replacement)
  })

  pi.on("turn_end", async ({ message: { usage }, outcome, entries }, ctx) => {
    if (outcome !== "completed") return
    reported = inputTokens(usage)
    if ((ctx.getContextUsage()?.tokens ?? 0) < checkAt) return
    const { due } = await ask("check", ctx)
    if (!due) return
    const { compaction, edits } = await compact(ctx, { due })
    if (!edits) return
    const summary = compaction ? [{ type: "compaction", ...compaction }] : []
    return { entries: [...entries, ...edits, ...summary] }
  })

  pi.on("session_before_compact", async ({ preparation: { tokensBefore }, customInstructions }, ctx) => {
    pendingEdits = []
    // This event cannot return edits, and without them nothing after the first kept line would be freed.
    if (!ctx.sessionManager.appendContextEdit) return
    const { compaction, edits } = await compact(ctx, { focus: customInstructions, tokens: tokensBefore })
    if (!compaction) return
    pendingEdits = edits
    return { compaction: { ...compaction, tokensBefore } }
  })

  // Only now: had the user cancelled the compaction, the edits would drop lines that no checkpoint stands for.
  pi.on("session_compact", ({ compactionEntry }, { sessionManager }) => {
    const edits = pendingEdits.splice(0)
    if (!compactionEntry.details?.pageout) return
    for (const { targetId, replacement } of edits) sessionManager.appendContextEdit(targetId, replacement)
  })

  pi.on("context", ({ messages }, ctx) => {
    const overrides = overridesOf(ctx)
    if (overrides.size) return { messages: withOverrides(messages, overrides) }
  })

  for (const event of ["agent_settled", "session_shutdown"]) {
    pi.on(event, async (_, ctx) => void (await ask("archive", ctx)))
  }
}

// The model's window, and pi's own threshold and switch.
function sizesOf(pi, { model }) {
  const { enabled, reserveTokens, modelOverrides } = pi.getSettings().compaction ?? {}
  const reserve = modelOverrides?.[`${model?.provider}/${model?.id}`]?.reserveTokens ?? reserveTokens
  const window = model?.contextWindow ?? 0
  return { window, limit: window - (reserve ?? DEFAULT_RESERVE_TOKENS), is_automatic: enabled }
}

// The last reply's usage, and when the cache was last used: pi may keep it warm for a while after that reply.
function lastRequestIn(branch) {
  const isReply = (line) => line.message?.role === "assistant"
  const reply = branch.findLast(isReply)
  if (!reply) return undefined
  const last = branch.findLast((line) => isReply(line) || line.kind === "cache_warm")
  return { at: Date.parse(last.timestamp) / 1000, usage: reply.message.usage }
}

const inputTokens = ({ input, cacheRead, cacheWrite }) => input + cacheRead + cacheWrite

// New contents for the messages that pi cannot edit. A request's messages have no ids, only a role and a time.
function overridesOf({ sessionManager }) {
  const compaction = sessionManager.getBranch().findLast((line) => line.type === "compaction")
  const overrides = new Map()
  for (const [id, content] of Object.entries(compaction?.details?.pageout?.overrides ?? {})) {
    const line = sessionManager.getEntry(id)
    if (line) overrides.set(keyOf(line.message ?? { role: "branchSummary", timestamp: Date.parse(line.timestamp) }), content)
  }
  return overrides
}

function withOverrides(messages, overrides) {
  return messages.flatMap((message) => {
    const content = overrides.get(keyOf(message))
    if (!content) return [message]
    return content.length ? [{ role: "custom", customType: "pageout", content, timestamp: message.timestamp }] : []
  })
}

const keyOf = ({ role, timestamp }) => `${role} ${timestamp}`

async function run([program, ...args], payload) {
  const output = await new Promise((resolve, reject) => {
    const options = { timeout: TIMEOUT_MS, maxBuffer: Infinity, windowsHide: true }
    const child = execFile(program, args, options, (error, stdout) => {
      if (error) reject(Error(error.killed ? "it took too long" : `its command ended with ${error.code ?? error.signal}`))
      else resolve(stdout)
    })
    child.stdin.on("error", () => {}) // The exit says more than a broken pipe.
    child.stdin.end(JSON.stringify(payload))
  })
  return JSON.parse(output)
}
