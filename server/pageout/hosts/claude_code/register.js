// Pageout's mod for Claude Code. It relays events to `pageout hook claude-code`, which makes the decisions.
import { COMMANDS } from './commands.js'

const TIMEOUT_MS = 30_000
const LOW_THRESHOLD = '0.001'
const COMPACT_TOOL = 'mcp__pageout__compact'
// The host ends a turn as "thrashing" if its own compactions follow each other more closely.
const STEPS_BETWEEN_COMPACTIONS = 3

const loops = new Map()
const lowering = new Set()
const told = new Set()
let pathAtStart
let usersThreshold
let restorations = 0

// One for each conversation: the main one, which /clear replaces, and every subagent's.
async function loopOf($, agentId) {
  const session = await $.session.id()
  const key = `${session}/${agentId ?? ''}`
  if (!loops.has(key)) loops.set(key, { session, agentId, tokens: 0, checkAt: 0, steps: Infinity })
  return loops.get(key)
}

async function logPath($) {
  try {
    return (await $.session.info()).transcriptPath
  } catch {
    return pathAtStart // The first versions with mods have no `info`.
  }
}

// Resolves to {} on any failure.
async function ask($, loop, event, fields) {
  let reply
  try {
    const stdin = JSON.stringify({
      session_id: loop.session,
      agent_id: loop.agentId,
      transcript_path: await logPath($),
      project: await $.session.root(),
      tokens: loop.tokens,
      unsent: loop.unsent,
      ...fields,
    })
    const ran = await $.process.run(COMMANDS[event], { stdin, timeoutMs: TIMEOUT_MS })
    if (ran.exitCode !== 0) throw new Error(ran.stderr.trim().split('\n').at(-1))
    reply = JSON.parse(ran.stdout)
  } catch (error) {
    const reason = String(error.message).slice(0, 200)
    reply = { systemMessage: `Pageout failed: ${reason}. The host carries on without it. Run \`pageout doctor\`.` }
  }
  if (!reply.systemMessage) return reply
  if (!told.has(loop.session)) $.ui.log(reply.systemMessage)
  told.add(loop.session)
  return {}
}

// A mod cannot compact during a turn, but the host does so before any request that is over its threshold.
async function lowerThreshold($, loop) {
  lowering.add(loop)
  const threshold = await $.env.get('CLAUDE_AUTOCOMPACT_PCT_OVERRIDE')
  if (threshold !== LOW_THRESHOLD) usersThreshold = threshold
  await $.env.set('CLAUDE_AUTOCOMPACT_PCT_OVERRIDE', LOW_THRESHOLD)
}

async function restoreThreshold($, loop) {
  if (lowering.delete(loop) && lowering.size === 0) {
    await $.env.set('CLAUDE_AUTOCOMPACT_PCT_OVERRIDE', usersThreshold)
    restorations += 1
  }
  loop.restorations = restorations
}

// The threshold is the whole process's, so an agent running alongside can trip over it.
function isBystander(loop) {
  return !lowering.has(loop) && (lowering.size > 0 || (loop.restorations ?? 0) !== restorations)
}

// After a resume or a rewind, the last reply is not the last one that this mod saw.
async function recount($, loop) {
  loop.tokens = (await $.session.usage()).context.tokens ?? 0
}

async function beforeRequest($, loop, unsent) {
  loop.unsent = unsent
  if (loop.tokens + JSON.stringify(unsent).length / 2 >= loop.checkAt) {
    const { due, checkAt } = await ask($, loop, 'check')
    Object.assign(loop, { due, checkAt: checkAt ?? Infinity })
  }
  loop.restorations = restorations
  if (loop.due && loop.steps >= STEPS_BETWEEN_COMPACTIONS) await lowerThreshold($, loop)
}

// The host's record of each tool's outcome can be far larger than what the model read.
function slim({ handle, role, text, toolUses, toolResults = [] }) {
  return {
    handle,
    role,
    text,
    toolUses: toolUses.map(({ tool_use_id, tool, input }) => ({ tool_use_id, tool, input })),
    toolResults: toolResults.map(({ tool_use_id, text, isError }) => ({ tool_use_id, text, isError })),
  }
}

async function compact($, e, next) {
  const loop = await loopOf($, e.agentId)
  if (e.trigger === 'precompute') return { skip: 'Pageout needs no summary ahead of time' }
  if (e.trigger === 'auto' && isBystander(loop)) {
    loop.restorations = restorations
    return { skip: 'it was for another agent' }
  }
  const due = lowering.has(loop) || loop.isCommanded ? loop.due : undefined
  await restoreThreshold($, loop)
  if (e.trigger === 'manual') await recount($, loop)
  const fields = { due, trigger: e.trigger, instructions: e.instructions, messages: e.messages.map(slim) }
  const { messages, line, checkAt } = await ask($, loop, 'compact', fields)
  Object.assign(loop, { due: undefined, isCommanded: false, checkAt: checkAt ?? Infinity })
  if (!messages && (line || due === 'trigger')) return { skip: line ?? 'Pageout failed' }
  Object.assign(loop, { steps: 0, tokens: 0 })
  if (!messages) return next(e)
  $.ui.log(line)
  return { messages: messages.map(message => (typeof message === 'number' ? e.messages[message] : message)) }
}

export function register(on) {
  on('session.compact', compact)

  on('classic.SessionStart', ($, e, next) => {
    pathAtStart = e.transcript_path
    return next(e)
  })

  // The host would print each of these like a prompt. They stay readable in its expanded view.
  on('ui.render', { component: 'UserMessage' }, ($, e, next) => {
    const { text, origin, isExpanded } = e.props
    const isPageouts = /^<pageout-(checkpoint|standing)\b/.test(text) && origin.kind !== 'composer'
    return isPageouts && !isExpanded ? h($.ui.resolve(e).Box, {}) : next(e)
  })

  on('tool.call', { tool: COMPACT_TOOL }, async ($, e, next) => {
    const loop = await loopOf($, e.agentId)
    await ask($, loop, 'calling')
    loop.checkAt = 0
    return next(e)
  })

  on('prompt.submit', async ($, e, next) => {
    // A prompt typed in mid-turn waits for the tools that are running, which must not inherit the low threshold.
    if (e.turnId === undefined) {
      const loop = await loopOf($)
      await recount($, loop)
      await beforeRequest($, loop, e.text)
    }
    return next(e)
  })

  on('classic.PostToolBatch', async ($, e, next) => {
    const result = await next(e)
    await beforeRequest($, await loopOf($, e.agent_id), e.tool_calls.map(call => call.tool_response))
    return result
  })

  on('turn.step', async function* ($, e, next) {
    const loop = await loopOf($, e.agentId)
    await restoreThreshold($, loop)
    const step = yield* next(e)
    loop.steps += 1
    loop.unsent = undefined
    if (step.usage) loop.tokens = Object.values(step.usage).filter(Number.isInteger).reduce((sum, n) => sum + n, 0)
    return step
  })

  // Reached with a compaction still due if the host's automatic compaction is off, or the last one was too recent.
  on('turn.complete', async ($, e, next) => {
    const loop = await loopOf($, e.agentId)
    await restoreThreshold($, loop)
    if (loop.due && e.agentId === undefined && !e.isAborted) {
      loop.isCommanded = true
      $.clock.after(0, () => $.command.run({ command: 'compact' }))
    }
    return next(e)
  })
}
