const data = JSON.parse(document.getElementById("data").textContent);
const FATES = ["stays", "shrinks", "quoted", "goes", "returns"];
const ROWS_AT_ONCE = 200;
const PLOT = { left: 64, right: 24, top: 12, bottom: 244, labels: 264, labelWidth: 110 };
const MARK_RADIUS = 5;
const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en-US");
const compactions = data.events.filter((event) => event.tokens);
const events = [...data.events, { id: "now", fates: data.now }];

// Strings are appended as text nodes. Nothing from a transcript is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function draw(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A long session has too many rows to build up front.
function expandable(className, summary, content) {
  const node = element("details", className, element("summary", "", ...summary));
  node.fill = () => {
    if (node.children.length === 1) node.append(...content());
  };
  node.addEventListener("toggle", node.fill);
  return node;
}

function showTotals(peak, whole) {
  byId("title").textContent = data.title || data.session;
  if (data.title) byId("session").textContent = `Session ${data.session}`;
  document.title = `${data.session}: Pageout report`;
  const byHost = compactions.filter((event) => event.by === "host").length;
  byId("by-host").hidden = !byHost;
  byId("by-pageout").hidden = byId("key").hidden = compactions.length === byHost;
  const totals = {
    "Entries archived": Object.keys(data.entries).length,
    "Tokens in all": whole,
    "Largest context": peak,
    "Compactions by Pageout": compactions.length - byHost,
    ...(byHost ? { "Compactions by the host": byHost } : {}),
  };
  for (const [name, value] of Object.entries(totals)) {
    byId("totals").append(element("div", "", element("dt", "", name), element("dd", "", grouped(value))));
  }
}

function showPlot(peak, whole) {
  // Past three times the peak, the uncompacted line leaves the plot so that the context stays legible.
  const highest = Math.max(Math.min(whole, 3 * peak), peak, 4);
  const magnitude = 10 ** Math.floor(Math.log10(highest / 4));
  const tick = [1, 2, 5, 10].map((m) => m * magnitude).find((step) => highest / step <= 5);
  const top = Math.ceil(highest / tick) * tick;
  const last = data.sizes.at(-1)?.[0] ?? 1;
  const plot = byId("plot");
  const right = plot.clientWidth - PLOT.right;
  const x = (number) => PLOT.left + (number / last) * (right - PLOT.left);
  const y = (size) => PLOT.bottom - (size / top) * (PLOT.bottom - PLOT.top);
  plot.replaceChildren();
  for (let size = 0; size <= top; size += tick) {
    plot.append(draw("line", { class: "grid", x1: PLOT.left, x2: right, y1: y(size), y2: y(size) }));
    plot.append(draw("text", { x: PLOT.left - 8, y: y(size) + 4, "text-anchor": "end" }, grouped(size)));
  }
  const labels = Math.min(4, Math.ceil((right - PLOT.left) / PLOT.labelWidth));
  for (const number of new Set(Array.from({ length: labels }, (_, index) => Math.ceil((last * (index + 1)) / labels)))) {
    plot.append(draw("text", { x: x(number), y: PLOT.labels, "text-anchor": "middle" }, `po:${number}`));
  }
  for (const [name, column] of [["never", 2], ["context", 1]]) {
    const points = data.sizes.filter((row) => row[column] <= top).map((row) => `${x(row[0])},${y(row[column])}`);
    plot.append(draw("polyline", { class: name, points: points.join(" ") }));
  }
  plot.append(...compactions.map((event) => mark(event, x(event.at), y(event.tokens[0]))));
}

function mark(event, x, y) {
  const common = { tabindex: 0, role: "button", "aria-label": heading(event) };
  const title = draw("title", {}, heading(event));
  const side = 2 * MARK_RADIUS;
  const square = { class: "mark host", x: x - MARK_RADIUS, y: y - MARK_RADIUS, width: side, height: side };
  const dot = { class: "mark", cx: x, cy: y, r: MARK_RADIUS };
  const node = event.by === "host" ? draw("rect", { ...common, ...square }, title) : draw("circle", { ...common, ...dot }, title);
  node.addEventListener("click", () => reveal(event));
  node.addEventListener("keydown", (press) => {
    if (press.key !== "Enter" && press.key !== " ") return;
    press.preventDefault();
    reveal(event);
  });
  return node;
}

function reveal(event) {
  if (!event.node?.isConnected) {
    byId("filters").reset();
    showEvents();
  }
  // Its rows must be there first, or the page is too short to scroll it to the top.
  event.node.fill();
  event.node.open = true;
  event.node.firstChild.focus({ preventScroll: true });
  event.node.scrollIntoView();
}

function heading(event) {
  if (event.id === "now") return "What the context holds at the end";
  const after = `after po:${event.at}`;
  if (event.by === "host") return `The host's own compaction of about ${grouped(event.tokens[0])} tokens, ${after}`;
  if (event.tokens) return `${grouped(event.tokens[0])} to ${grouped(event.tokens[1])} tokens, ${after}`;
  if (event.by === "model") return `Written by the model: ${event.title || "notes"}, ${after}`;
  return `For the host's own compaction, ${after}`;
}

function row([number, fate, tokensKept, quote]) {
  const entry = data.entries[number];
  const isPart = tokensKept !== null && tokensKept < entry.tokens;
  const size = isPart ? `${grouped(tokensKept)} of ${grouped(entry.tokens)}` : grouped(entry.tokens);
  const cells = [["ref", `po:${number}`], [`fate ${fate}`, fate], ["kind", entry.kind], ["what", entry.what]];
  const summary = [...cells, ["size", `${size} tokens`]].map(([name, text]) => element("span", name, text));
  return expandable("item", summary, () => {
    const original = element("pre", "", entry.text);
    if (quote === null) return [original];
    const label = fate === "quoted" ? "In the checkpoint" : "What the model kept";
    const kept = quote || "None of its lines, only a receipt with its ref, outcome and size.";
    return [element("h3", "", label), element("pre", "quote", kept), element("h3", "", "The original"), original];
  });
}

function rows(fates) {
  const shown = fates.slice(0, ROWS_AT_ONCE).map(row);
  if (fates.length <= ROWS_AT_ONCE) return shown;
  const more = element("button", "", `Show more (${grouped(fates.length - ROWS_AT_ONCE)} left)`);
  more.addEventListener("click", () => more.replaceWith(...rows(fates.slice(ROWS_AT_ONCE))));
  return [...shown, more];
}

function tally(event, fates) {
  if (event.by === "host" || event.id === "now") return fates.length === 1 ? "1 entry" : `${grouped(fates.length)} entries`;
  const counts = FATES.map((name) => [name, fates.filter((item) => item[1] === name).length]);
  return counts.filter(([, count]) => count).map(([name, count]) => `${name} ${count}`).join(" · ");
}

function preface(event, showsText) {
  const nodes = [];
  if (event.by === "host") {
    nodes.push(element("p", "item hint", "These entries were in the context. Pageout cannot know what the host kept of each."));
  }
  if (showsText) {
    const name = event.by === "host" ? "The host's summary" : "The checkpoint";
    nodes.push(expandable("item checkpoint", [name], () => [element("pre", "", event.text)]));
  }
  return nodes;
}

function showEvents() {
  const [text, fate, kind] = ["text", "fate", "kind"].map((id) => byId(id).value.trim().toLowerCase());
  const holds = (value = "") => value.toLowerCase().includes(text);
  const passes = ([number, itsFate, , quote]) => {
    const entry = data.entries[number];
    const matches = `po:${number}` === text || holds(entry.what) || holds(entry.text) || holds(quote ?? "");
    return matches && (!fate || itsFate === fate) && (!kind || entry.kind === kind);
  };
  const nodes = events.flatMap((event) => {
    const fates = (event.fates ?? []).filter(passes);
    const showsCheckpoint = event.text !== undefined && !fate && !kind && holds(event.text);
    if (!fates.length && !showsCheckpoint) return [];
    const summary = [
      element("strong", "", event.id ?? (event.by === "host" ? "host" : "prune")),
      element("span", "", heading(event)),
      element("span", "count", tally(event, fates)),
    ];
    event.node = expandable("event", summary, () => [...preface(event, showsCheckpoint), ...rows(fates)]);
    return [event.node];
  });
  byId("events").replaceChildren(...(nodes.length ? nodes : [element("p", "empty", "Nothing matches the filter.")]));
  // Unfiltered, the rows of one compaction would push the others out of sight.
  if (nodes.length === 1 || (nodes.length && (text || fate || kind))) nodes[0].open = true;
}

const peak = data.sizes.reduce((most, row) => Math.max(most, row[1]), 0);
const whole = data.sizes.at(-1)?.[2] ?? 0;
const kinds = [...new Set(Object.values(data.entries).map((entry) => entry.kind))].sort();
byId("fate").append(...FATES.map((name) => new Option(name)));
byId("kind").append(...kinds.map((name) => new Option(name)));
byId("filters").addEventListener("input", showEvents);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
showTotals(peak, whole);
showPlot(peak, whole);
showEvents();
window.addEventListener("resize", () => showPlot(peak, whole));
