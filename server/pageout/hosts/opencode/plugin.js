// Written by `pageout install`. It only carries messages between the host and Pageout.
import { spawn } from "node:child_process"

const { host, commands, tools, mark } = PAGEOUT_SETUP
const TIMEOUT_MS = 30_000
const PAUSE_MS = 300_000
// A quote inside a text is escaped, so this finds only the request's own fields.
const CACHE_MARK = /"(?:cache_control|cachePoint)":(\{[^{}]*\})/g

// OpenCode 1 and Kilo call `server`. OpenCode 2 calls `setup`.
export default { id: "pageout", server, setup }

async function server({ client, directory }) {
  const tell = (message, variant) =>
    Promise.allSettled([
      client.tui.showToast({ body: { message, variant } }),
      client.app.log({ body: { service: "pageout", level: "info", message } }),
    ])
  const pageout = connect(tell, {
    idOf: (message) => message.info.id,
    partsOf: (message) => message.parts,
    revive: (message) => message,
    copy: (message) => structuredClone(message),
  })
  const summarising = new Set()
  const limitsOf = limitsFrom(async () => {
    const { providers } = (await client.config.providers()).data
    return providers.flatMap((provider) => Object.values(provider.models))
  })
  let config

  return {
    config: async (loaded) => void (config = loaded),

    event: async ({ event }) => {
      if (event.type === "session.idle") archive(event.properties.sessionID)
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!tools.includes(tool) || !args) return
      if (isOwnCompaction(tool, args) || !args.session) args.session = mark + sessionID
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      summarising.add(sessionID)
    },

    "experimental.chat.messages.transform": async (_, { messages }) => {
      const session_id = messages[0]?.info.sessionID
      const for_summary = summarising.delete(session_id)
      if (!session_id) return
      messages.flatMap((message) => message.parts).forEach(unmark)
      const { providerID, modelID } = messages.findLast(({ info }) => info.role === "user")?.info.model ?? {}
      const sizes = { limits: await limitsOf(providerID, modelID), compaction: config?.compaction }
      await pageout.shorten(messages, { session_id, for_summary, cwd: directory, ...sizes })
    },
  }
}

async function setup(ctx) {
  // OpenCode 1 calls this too, with no sessions to hook.
  if (!ctx.session?.hook) return
  const pageout = connect(console.error, {
    idOf: (message) => message.id,
    partsOf: (message) => message.content,
    revive: (message, originals) => {
      if (message.same) return originals[message.same[0]]
      const content = message.content.map((part) => (part.same ? originals[part.same[0]].content[part.same[1]] : part))
      return new originals[0].constructor({ ...message, content })
    },
    copy: (message) => new message.constructor({ ...message }),
  })
  // By session and reply. It may come one step late, and until then that step is estimated.
  const usage = {}
  const lastRequests = {}
  const limitsOf = limitsFrom(async () => {
    const listed = await ctx.model.list()
    return listed.data ?? listed
  })
  const about = async ({ sessionID, model }) => ({
    version: 2,
    session_id: sessionID,
    cwd: ctx.location.directory,
    limits: await limitsOf(model.providerID, model.id),
    last_request: lastRequests[sessionID],
    model: model.id,
    usage: (usage[sessionID] ??= {}),
  })

  await ctx.session.hook("context", async (event) => pageout.shorten(event.messages, await about(event)))

  // The request's cache marks tell how long the provider keeps it.
  await ctx.session.hook("http.request", async ({ sessionID, request }) => {
    const at = Date.now() / 1000
    try {
      const found = (await request.clone().text()).matchAll(CACHE_MARK)
      lastRequests[sessionID] = { at, marks: Array.from(found, ([, mark]) => JSON.parse(mark)) }
    } catch {
      delete lastRequests[sessionID]
    }
  })

  await ctx.session.hook("compaction", async (event) => {
    const payload = { ...(await about(event)), messages: event.messages, as_summary: true }
    const { result } = await pageout.ask("request", payload)
    if (result) event.result = result
    else pageout.applyLastView(event.messages, event.sessionID)
  })

  await ctx.tool.hook("execute.before", (event) => {
    // Without a name, the call is about the session that made it.
    if (isOwnCompaction(event.tool, event.input ?? {})) event.input = { ...event.input, session: mark + event.sessionID }
  })

  const stop = new AbortController()
  const listen = async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: stop.signal })) {
      if (type === "session.step.ended" && usage[data.sessionID]) usage[data.sessionID][data.assistantMessageID] = data.tokens
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) archive(data.sessionID)
    }
  }
  listen().catch(() => {}) // It ends with the host.
  return () => stop.abort()
}

// Looks up a model's limits, once. They are undefined where the host does not tell them.
function limitsFrom(listModels) {
  const known = new Map()
  return async (providerID, id) => {
    const key = `${providerID}/${id}`
    if (!known.has(key)) {
      const models = await listModels().catch(() => [])
      known.set(key, models.find((model) => model.providerID === providerID && model.id === id)?.limit)
    }
    return known.get(key)
  }
}

// Keeps each session's view. `form` is how this version of the host writes a message.
function connect(tell, form) {
  const views = new Map()
  const warned = new Set()
  let pausedUntil = 0

  async function ask(event, payload) {
    if (Date.now() < pausedUntil) return {}
    const reply = await run(commands[event], payload).catch((error) => {
      const slow = error.name === "AbortError"
      if (slow) pausedUntil = Date.now() + PAUSE_MS
      const reason = slow ? "it took too long" : error.message
      return { systemMessage: `Pageout failed: ${reason}. ${host} carries on. Run \`pageout doctor\`.` }
    })
    if (reply.line) void tell(reply.line, "info")
    if (reply.systemMessage && !warned.has(payload.session_id)) {
      warned.add(payload.session_id)
      void tell(reply.systemMessage, "warning")
    }
    return reply
  }

  function coveredBy(view, messages) {
    if (!view?.through) return 0
    let end = messages.findIndex((message) => form.idOf(message) === view.through) + 1
    while (end && messages[end]?.role === "tool") end++
    return end
  }

  // It changes with an undo, the host's own summary, or a reminder that has moved on to a newer prompt.
  function outline(view, messages) {
    const parts = messages.slice(0, coveredBy(view, messages)).map((message) => form.partsOf(message).length)
    return `${form.idOf(messages[0])} ${parts}`
  }

  async function stillHolds(view, messages, about) {
    if (!view || about.for_summary || view.outline !== outline(view, messages)) return false
    const sent = [...view.messages, ...messages.slice(coveredBy(view, messages))]
    const reply = await ask("check", { ...about, stamp: view.stamp, messages: sent, replaced: view.messages.length })
    return !reply.due
  }

  async function newView(messages, about) {
    const { view, stamp } = await ask("request", { ...about, messages })
    if (!view) return undefined
    const revived = (view.messages ?? []).map((message) => form.revive(message, messages))
    return { through: view.through, messages: revived, stamp, outline: outline(view, messages) }
  }

  function apply(view, messages) {
    const covered = coveredBy(view, messages)
    if (covered) messages.splice(0, covered, ...view.messages.map(form.copy))
  }

  async function shorten(messages, about) {
    if (!messages.length) return
    let view = views.get(about.session_id)
    // After a failure the last view still holds: the whole history may no longer fit the model.
    if (!(await stillHolds(view, messages, about))) view = (await newView(messages, about)) ?? view
    if (!about.for_summary) views.set(about.session_id, view)
    apply(view, messages)
  }

  return { ask, shorten, applyLastView: (messages, session) => apply(views.get(session), messages) }
}

// An agent can compact no conversation but its own, whichever session it names.
function isOwnCompaction(tool, args) {
  return tools.includes(tool) && tool.endsWith("_compact") && !args.messages
}

// OpenCode 1 stores the argument added above. The model must see its call as it wrote it.
function unmark(part) {
  const input = part.state?.input
  if (tools.includes(part.tool) && String(input?.session).startsWith(mark)) delete input.session
}

// Detached, because a host that was started for one prompt exits as soon as it is idle.
function archive(session_id) {
  const [program, ...args] = commands.archive
  const child = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], detached: true, windowsHide: true })
  child.on("error", () => {}) // The next request reports it.
  child.stdin.on("error", () => {})
  child.stdin.end(JSON.stringify({ session_id }))
  child.unref()
}

function run([program, ...args], payload) {
  return new Promise((resolve, reject) => {
    const options = { stdio: ["pipe", "pipe", "ignore"], signal: AbortSignal.timeout(TIMEOUT_MS), windowsHide: true }
    const child = spawn(program, args, options)
    const chunks = []
    child.on("error", reject)
    child.on("close", (code) => (code === 0 ? resolve(Buffer.concat(chunks).toString()) : reject(Error(`exit ${code}`))))
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}) // The exit says more than a broken pipe.
    child.stdin.end(JSON.stringify(payload))
  }).then(JSON.parse)
}
