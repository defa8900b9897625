// Pageout's mod for Claude Code. It relays events to `pageout hook claude-code`, which makes the decisions.
import { COMMANDS } from './commands.js'

const TIMEOUT_MS = 30_000
const LOW_THRESHOLD = '0.001'
// On some models the host ignores its threshold unless a window is set. It takes the smaller of this and the model's.
const LARGEST_WINDOW = '1000000'
const USAGE_FIELDS = ['input_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens', 'output_tokens']
const OWN_ROW = /^<pageout-(checkpoint|standing)\b/
const OWN_HOOK = /-m\W+pageout\W+hook\W/
const EMPTY_QUESTION = "This empties the context, Pageout's checkpoint of the earlier conversation included. Go on?"
const KEEP_ANSWER = 'Keep the context'
const EMPTY_ANSWER = 'Empty it'
const TOKENS_BEFORE_RETRY = 20_000
// A step that takes this long may have outlasted the cache, and beside it a check costs little.
const SLOW_STEP_MS = 3_000
const COMPACT_TOOL = 'mcp__pageout__compact'
// The host ends a turn as "thrashing" if its own compactions follow each other more closely.
const STEPS_BETWEEN_COMPACTIONS = 3

const loops = new Map()
const lowering = new Set()
const told = new Set()
let pathAtStart
// The user's own values, from before the threshold is lowered until it is back.
let usersValues
let thresholdChange = Promise.resolve()
let restorations = 0
let hostsSizes = {}

// One for each conversation: the main one, which /clear replaces, and every subagent's.
async function loopOf($, agentId) {
  const session = await $.session.id()
  const key = `${session}/${agentId ?? ''}`
  if (!loops.has(key)) loops.set(key, { session, agentId, tokens: 0, checkAt: 0, steps: Infinity, listings: {} })
  return loops.get(key)
}

async function logPath($) {
  try {
    return (await $.session.info()).transcriptPath
  } catch {
    return pathAtStart // The first versions with mods have no `info`.
  }
}

// The model's window, and the host's own threshold and switches. While the threshold is lowered, the last that were read.
async function sizesOf($) {
  const [before, wasLowered] = [restorations, usersValues !== undefined]
  try {
    const { window, breakdown } = (await $.session.usage({ breakdown: 'summary' })).context
    const { idleCompaction } = await $.settings.read()
    const isUsersOwn = !wasLowered && usersValues === undefined && restorations === before
    hostsSizes = {
      window,
      limit: isUsersOwn ? breakdown?.autoCompactThreshold : hostsSizes.limit,
      is_automatic: breakdown?.isAutoCompactEnabled,
      compacts_after_pause: idleCompaction,
    }
  } catch {} // A version that cannot tell gets the sizes as they are set.
  return hostsSizes
}

async function runHook($, loop, event, fields) {
  try {
    const stdin = JSON.stringify({
      session_id: loop.session,
      agent_id: loop.agentId,
      transcript_path: await logPath($),
      project: await $.session.root(),
      tokens: loop.tokens,
      unsent: loop.unsent,
      ...(await sizesOf($)),
      ...fields,
    })
    const ran = await $.process.run(COMMANDS[event], { stdin, timeoutMs: TIMEOUT_MS })
    if (ran.exitCode !== 0) throw new Error(ran.stderr.trim().split('\n').at(-1))
    return JSON.parse(ran.stdout)
  } catch (error) {
    const reason = String(error.message).slice(0, 200)
    return { systemMessage: `Pageout failed: ${reason}. The host carries on without it. Run \`pageout doctor\`.` }
  }
}

// Resolves to {} on any failure.
async function ask($, loop, event, fields) {
  const reply = await runHook($, loop, event, fields)
  if (!reply.systemMessage) return reply
  if (!told.has(loop.session)) $.ui.log(reply.systemMessage)
  told.add(loop.session)
  return {}
}

// A mod cannot compact during a turn, but the host does so before any request that is over its threshold.
async function applyThreshold($) {
  if (lowering.size > 0 && !usersValues) {
    const threshold = await $.env.get('CLAUDE_AUTOCOMPACT_PCT_OVERRIDE')
    const window = await $.env.get('CLAUDE_CODE_AUTO_COMPACT_WINDOW')
    usersValues = { threshold, window }
    await $.env.set('CLAUDE_CODE_AUTO_COMPACT_WINDOW', window || LARGEST_WINDOW)
    await $.env.set('CLAUDE_AUTOCOMPACT_PCT_OVERRIDE', LOW_THRESHOLD)
  } else if (lowering.size === 0 && usersValues) {
    await $.env.set('CLAUDE_AUTOCOMPACT_PCT_OVERRIDE', usersValues.threshold)
    await $.env.set('CLAUDE_CODE_AUTO_COMPACT_WINDOW', usersValues.window)
    usersValues = undefined
    restorations += 1
  }
}

// One change at a time, since agents run side by side.
function changeThreshold($) {
  thresholdChange = thresholdChange.catch(() => {}).then(() => applyThreshold($))
  return thresholdChange
}

async function lowerThreshold($, loop) {
  lowering.add(loop)
  await changeThreshold($)
}

async function restoreThreshold($, loop) {
  if (lowering.delete(loop)) await changeThreshold($)
  loop.restorations = restorations
}

// The threshold is the whole process's, so an agent running alongside can trip over it.
function isBystander(loop) {
  return !lowering.has(loop) && (usersValues !== undefined || (loop.restorations ?? 0) !== restorations)
}

// After a resume or a rewind, the last reply is not the last one that this mod saw.
async function recount($, loop) {
  loop.tokens = (await $.session.usage()).context.tokens ?? 0
}

async function beforeRequest($, loop, unsent, mayEndPause) {
  loop.unsent = unsent
  const mayBeFree = mayEndPause && loop.tokens > 0 && !loop.due && loop.checkAt !== Infinity
  if (mayBeFree || loop.tokens + JSON.stringify(unsent).length / 2 >= loop.checkAt) {
    const { due, isFree, checkAt } = await ask($, loop, 'check', { mayEndPause })
    Object.assign(loop, { due, isFree, checkAt: checkAt ?? Infinity })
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

// The host runs PreCompact hooks only on the way to its own summary, so this starts one and stops it after them.
// Resolves to the reason if one of the user's hooks forbids the compaction.
async function runPreCompactHooks($, loop, e, next) {
  // After /compact, the terminal flashes "compaction blocked" for this.
  if (e.trigger === 'manual' && !(await mayHaveOtherHooks($))) return undefined
  Object.assign(loop, { onlyRunsHooks: true, veto: undefined })
  // The host refuses some histories that Pageout can compact.
  await next(e).catch(() => {})
  loop.onlyRunsHooks = false
  return loop.veto
}

async function mayHaveOtherHooks($) {
  const { hooks, enabledPlugins } = await $.settings.read()
  const handlers = (hooks?.PreCompact ?? []).flatMap(item => item.hooks)
  const hasPlugins = Object.values(enabledPlugins ?? {}).some(Boolean)
  return hasPlugins || handlers.some(handler => !OWN_HOOK.test(JSON.stringify(handler)))
}

async function stopAfterHooks($, e, next) {
  const result = await next(e)
  const loop = await loopOf($, e.agent_id)
  if (!loop.onlyRunsHooks) return result
  loop.veto = result.block
  return { ...result, block: 'Pageout compacts instead' }
}

async function compact($, e, next) {
  const loop = await loopOf($, e.agentId)
  if (e.trigger === 'precompute') return { skip: 'Pageout needs no summary ahead of time' }
  if (e.trigger === 'auto' && isBystander(loop)) {
    loop.restorations = restorations
    return { skip: 'it was for another agent' }
  }
  const due = lowering.has(loop) || loop.isCommanded ? loop.due : undefined
  Object.assign(loop, { due: undefined, isCommanded: false })
  await restoreThreshold($, loop)
  if (e.trigger === 'manual') await recount($, loop)
  const veto = await runPreCompactHooks($, loop, e, next)
  if (veto !== undefined) {
    loop.checkAt = loop.tokens + TOKENS_BEFORE_RETRY
    const reason = `Compaction blocked by PreCompact hook: ${veto}`
    if (due === 'request') await tellAgent($, loop, reason)
    return { skip: reason }
  }
  const fields = { due, trigger: e.trigger, instructions: e.instructions, messages: e.messages.map(slim) }
  const { messages, listings, line, checkAt } = await ask($, loop, 'compact', fields)
  loop.checkAt = checkAt ?? Infinity
  if (!messages && line && due === 'request') await tellAgent($, loop, line)
  if (!messages && (line || due === 'trigger')) return { skip: line ?? 'Pageout failed' }
  Object.assign(loop, { steps: 0, tokens: 0, listings: listings ?? {} })
  if (!messages) return next(e)
  $.ui.log(line)
  return { messages: messages.map(message => (typeof message === 'number' ? e.messages[message] : message)) }
}

// The reply to the agent's `compact` has promised a compaction.
function tellAgent($, loop, reason) {
  const text = `Your call to compact freed nothing. ${reason}`
  const message = { type: 'user', content: [{ type: 'text', text }] }
  // A refused note must not fail the hook, since the host would then summarise.
  return $.session.append({ message, agentId: loop.agentId }).catch(() => {})
}

// The host lists its tools, skills and agents again one step after a compaction. Pageout has put them back by then.
async function dropRepeatedListing($, e, next) {
  const { listings } = await loopOf($, e.agentId)
  const putBack = listings[e.type]
  delete listings[e.type]
  const isRepeat = putBack !== undefined && e.text.split('\n').every(line => putBack.includes(line))
  return isRepeat ? { text: null } : next(e)
}

// The host offers Pageout's rows as prompts to go back to. Before them, the context is empty or lacks its instructions.
async function guardRewind($, e, next) {
  const isRewind = e.id !== undefined && e.messages !== undefined
  if (!isRewind) return next(e)
  const rows = await $.session.messages({ id: e.id })
  const isOwn = row => OWN_ROW.test(row?.text ?? '')
  if (e.messages.length === 0 && rows.some(isOwn)) {
    // The checkpoint and the session's first prompt look the same from here.
    const answer = await $.ui.ask(EMPTY_QUESTION, [KEEP_ANSWER, EMPTY_ANSWER]).catch(() => KEEP_ANSWER)
    return answer === EMPTY_ANSWER ? next(e) : { skip: 'the context was kept' }
  }
  const lastKept = rows.findIndex(row => row.handle === e.messages.at(-1)?.handle)
  if (lastKept < 0 || !isOwn(rows[lastKept + 1])) return next(e)
  return { skip: "that is Pageout's record of what still applies, not a prompt of yours" }
}

async function runCommand($, e) {
  const loop = await loopOf($)
  await recount($, loop)
  const { text, systemMessage } = await runHook($, loop, 'command', { args: e.args })
  return { text: text ?? systemMessage ?? 'Pageout failed. Run `pageout doctor`.', isTextDisplayOnly: true }
}

export function register(on) {
  on('session.compact', compact)
  on('classic.PreCompact', stopAfterHooks)
  on('prompt.attachment', dropRepeatedListing)
  on('session.load', guardRewind)
  on('command.run', { command: 'pageout' }, runCommand)

  on('session.start', async ($, e, next) => {
    await $.command.register({
      name: 'pageout',
      description: "Show Pageout's status, preview a compaction, or pin a rule",
      argumentHint: '[preview [FOCUS] | pin [--session] RULE | unpin NUMBER]',
    })
    return next(e)
  })

  on('classic.SessionStart', ($, e, next) => {
    pathAtStart = e.transcript_path
    return next(e)
  })

  // The host would print each of these like a prompt. They stay readable in its expanded view.
  on('ui.render', { component: 'UserMessage' }, ($, e, next) => {
    const { text, origin, isExpanded } = e.props
    const isPageouts = OWN_ROW.test(text) && origin.kind !== 'composer'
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
      await beforeRequest($, loop, e.text, true)
    }
    return next(e)
  })

  on('classic.PostToolBatch', async ($, e, next) => {
    const result = await next(e)
    const loop = await loopOf($, e.agent_id)
    // The wait for the user's permission or answer counts too.
    const wasSlow = Date.now() - loop.requestedAt >= SLOW_STEP_MS
    await beforeRequest($, loop, e.tool_calls.map(call => call.tool_response), wasSlow)
    return result
  })

  on('turn.step', async function* ($, e, next) {
    const loop = await loopOf($, e.agentId)
    await restoreThreshold($, loop)
    // This request fills the cache again, so a later compaction would not be free.
    if (loop.isFree) Object.assign(loop, { due: undefined, isFree: false })
    loop.requestedAt = Date.now()
    const step = yield* next(e)
    loop.steps += 1
    loop.unsent = undefined
    if (step.usage) loop.tokens = USAGE_FIELDS.reduce((sum, field) => sum + (step.usage[field] ?? 0), 0)
    return step
  })

  // A compaction is still due if the last one was too recent, or the agent asked with the host's automatic one off.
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
