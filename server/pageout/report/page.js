const data = JSON.parse(document.getElementById("data").textContent);
const FATES = ["stays", "shrinks", "quoted", "goes", "returns"];
const ROWS_AT_ONCE = 200;
const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en-US");
const compactions = data.events.filter((event) => event.tokens);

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
  node.addEventListener("toggle", () => node.append(...content()), { once: true });
  return node;
}

function showTotals(peak, whole) {
  byId("session").textContent = data.session;
  document.title = `${data.session}: Pageout report`;
  const totals = {
    "Entries archived": Object.keys(data.entries).length,
    "Tokens in all": whole,
    "Largest before compacting": peak,
    Compactions: compactions.length,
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
  const x = (number) => 64 + (number / last) * 916;
  const y = (size) => 244 - (size / top) * 232;
  const plot = byId("plot");
  for (let size = 0; size <= top; size += tick) {
    plot.append(draw("line", { class: "grid", x1: 64, x2: 980, y1: y(size), y2: y(size) }));
    plot.append(draw("text", { x: 56, y: y(size) + 4, "text-anchor": "end" }, grouped(size)));
  }
  for (const number of new Set([1, 2, 3, 4].map((quarter) => Math.ceil((last * quarter) / 4)))) {
    plot.append(draw("text", { x: x(number), y: 264, "text-anchor": "middle" }, `po:${number}`));
  }
  for (const [name, column] of [["never", 2], ["context", 1]]) {
    const points = data.sizes.filter((row) => row[column] <= top).map((row) => `${x(row[0])},${y(row[column])}`);
    plot.append(draw("polyline", { class: name, points: points.join(" ") }));
  }
  for (const event of compactions) {
    const mark = draw("circle", { cx: x(event.at), cy: y(event.tokens[0]), r: 4.5 }, draw("title", {}, heading(event)));
    mark.addEventListener("click", () => reveal(event));
    plot.append(mark);
  }
}

function reveal(event) {
  if (!event.node.isConnected) {
    byId("filters").reset();
    showEvents();
  }
  event.node.open = true;
  event.node.scrollIntoView();
}

function heading(event) {
  if (event.tokens) return `${grouped(event.tokens[0])} to ${grouped(event.tokens[1])} tokens`;
  return event.by === "model" ? `Written by the model: ${event.title || "notes"}` : "For the host's own compaction";
}

function row([number, fate]) {
  const entry = data.entries[number];
  const cells = [["ref", `po:${number}`], [`fate ${fate}`, fate], ["kind", entry.kind], ["what", entry.what]];
  const summary = [...cells, ["size", grouped(entry.tokens)]].map(([name, text]) => element("span", name, text));
  return expandable("item", summary, () => [element("pre", "", entry.text)]);
}

function rows(fates) {
  const shown = fates.slice(0, ROWS_AT_ONCE).map(row);
  if (fates.length <= ROWS_AT_ONCE) return shown;
  const more = element("button", "", `Show more (${grouped(fates.length - ROWS_AT_ONCE)} left)`);
  more.addEventListener("click", () => more.replaceWith(...rows(fates.slice(ROWS_AT_ONCE))));
  return [...shown, more];
}

function showEvents() {
  const [text, fate, kind] = ["text", "fate", "kind"].map((id) => byId(id).value.trim().toLowerCase());
  const holds = (value = "") => value.toLowerCase().includes(text);
  const passes = ([number, itsFate]) => {
    const entry = data.entries[number];
    const matches = `po:${number}` === text || holds(entry.what) || holds(entry.text);
    return matches && (!fate || itsFate === fate) && (!kind || entry.kind === kind);
  };
  const nodes = data.events.flatMap((event) => {
    const fates = (event.fates ?? []).filter(passes);
    const showsCheckpoint = event.text !== undefined && !fate && !kind && holds(event.text);
    if (!fates.length && !showsCheckpoint) return [];
    const counts = FATES.map((name) => [name, fates.filter((item) => item[1] === name).length]);
    const tally = counts.filter(([, count]) => count).map(([name, count]) => `${count} ${name}`);
    const summary = [
      element("strong", "", event.id ?? "prune"),
      element("span", "", `${heading(event)}, after po:${event.at}`),
      element("span", "count", tally.join(" · ")),
    ];
    const checkpoint = () => expandable("item checkpoint", ["The checkpoint"], () => [element("pre", "", event.text)]);
    event.node = expandable("event", summary, () => [...(showsCheckpoint ? [checkpoint()] : []), ...rows(fates)]);
    return [event.node];
  });
  const none = data.events.length ? "Nothing matches the filter." : "This session has not been compacted yet.";
  byId("events").replaceChildren(...(nodes.length ? nodes : [element("p", "empty", none)]));
  if (nodes.length) nodes[0].open = true;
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
