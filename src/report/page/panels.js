
// Names reach the page only as text nodes, never as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const byId = (id) => document.getElementById(id);
const faint = (text) => element("p", { className: "faint" }, text);
const formatCount = (count) => Math.round(count).toLocaleString("en");
const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
const signed = (value, format) => (value < 0 ? "−" : "+") + format(Math.abs(value));

function formatTime(nanoseconds) {
  const [scale, unit] = nanoseconds >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
  return `${(nanoseconds / scale).toFixed(2)} ${unit}`;
}

function formatBytes(bytes) {
  const [scale, unit] = bytes >= 1e9 ? [1e9, "GB"] : [1e6, "MB"];
  return `${Number((bytes / scale).toPrecision(3))} ${unit}`;
}

// For the amounts of a comparison; a difference of shares is in points.
function amountFormat(unit, isDifference) {
  if (unit === "percent") return (value) => value.toFixed(2) + (isDifference ? "" : "%");
  return unit === "nanoseconds" ? formatTime : formatCount;
}

function table(headings, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, line("th", headings), ...rows.map((cells) => line("td", cells)));
}

function fillSection(id, ...children) {
  byId(id).append(...children);
  byId(id).hidden = !children.length;
}

// `kind` is "cut" or "unwindable". As in `stats`, shares are of the unwindable samples.
function countOutcomes(outcomes, kind) {
  return outcomes.reduce((sum, outcome) => sum + (outcome[kind] ? outcome.count : 0), 0);
}

function showHeader(facts) {
  const { diff } = facts;
  const bases = diff?.baselines;
  const base = bases?.length > 1 ? `${bases.length} baselines` : bases?.[0].path;
  const title = diff ? `${base} → ${facts.title}` : facts.title;
  byId("title").textContent = title;
  document.title = `${title} · perf-unwind`;
  byId("kicker").textContent = ["perf-unwind", diff && "diff", facts.event]
    .filter((part) => part)
    .join(" · ");

  const figure = (name, value, className = "") =>
    byId("figures").append(
      element("div", {}, element("dt", {}, name), element("dd", { className }, value)),
    );
  const cut = countOutcomes(facts.outcomes, "cut");
  const unwindable = countOutcomes(facts.outcomes, "unwindable");
  if (facts.samples !== null) figure("Samples", formatCount(facts.samples));
  if (facts.weight !== facts.samples)
    figure("Total cost", (facts.weighsTime ? formatTime : formatCount)(facts.weight));
  if (diff?.total) {
    const { change, upper, finding } = diff.total;
    const size = signed(change, (value) => value.toFixed(1));
    const tone = change > 0 ? "bad" : "good";
    figure("Change", `${size}% ± ${(upper - change).toFixed(1)}`, finding === "real" ? tone : "");
  }
  if (facts.duration) figure("Duration", formatTime(facts.duration));
  // Nothing shows whether a chain that was not unwound here is whole.
  const unsure = facts.outcomes.some(({ name, count }) => name === "recorded-chain" && count);
  const share = formatShare(cut, unwindable);
  if (cut) figure("Truncated", unsure ? `≥ ${share}` : share, "bad");
  else figure("Truncated", unsure || !unwindable ? "unknown" : share);
  if (facts.lost) figure("Lost samples", formatCount(facts.lost), "bad");
}

function showOutcomes({ outcomes }) {
  const total = countOutcomes(outcomes, "unwindable");
  const tones = { complete: "good", stitched: "borrowed" };
  const order = (a, b) => b.unwindable - a.unwindable || b.count - a.count;
  const rows = [...outcomes].sort(order).map((outcome) => {
    const share = formatShare(outcome.count, total);
    const bar = element("div", {});
    bar.style.width = share;
    bar.style.background = `var(--${outcome.cut ? "bad" : tones[outcome.name] ?? "plain"})`;
    const meaning = element("span", { className: "faint" }, outcome.meaning);
    return element(
      "div",
      { className: "outcome", title: formatCount(outcome.count) },
      element("span", {}, `${outcome.name} `, meaning),
      element("span", {}, outcome.unwindable ? share : formatCount(outcome.count)),
      outcome.unwindable && element("div", { className: "track" }, bar),
    );
  });
  fillSection("outcomes", ...rows);
}

function forecastChart(points, recorded) {
  const [first, last] = [points[0].stack_size, points.at(-1).stack_size];
  const x = (size) => 40 + (320 * Math.log(Math.max(size, first) / first)) / Math.log(last / first);
  const y = (percent) => 140 - 1.1 * percent;
  const text = (size, top, words, kind = "") =>
    shape("text", { x: x(size), y: top, class: kind }, words);
  const curve = points.map((point) => `${x(point.stack_size)},${y(point.complete_percent)}`);
  return shape(
    "svg",
    { viewBox: "0 0 400 176", role: "img", "aria-label": "Complete stacks by dump size" },
    ...[0, 50, 100].map((level) => shape("line", { x1: 20, x2: 380, y1: y(level), y2: y(level) })),
    shape("line", { x1: x(recorded), x2: x(recorded), y1: y(100), y2: y(0), class: "mark" }),
    text(recorded, 9, `recorded: ${recorded}`),
    shape("polyline", { points: curve.join(" ") }),
    ...points.flatMap(({ stack_size: size, complete_percent: complete, file_size: bytes }) => [
      shape("circle", { cx: x(size), cy: y(complete), r: 3.5 }),
      text(size, y(complete) - 8, `${complete.toFixed(1)}%`, "value"),
      text(size, 157, `${Math.round(size / 1024)} KiB`, "value"),
      text(size, 171, formatBytes(bytes)),
    ]),
  );
}

function showRecording({ recorded, forecast, advice }) {
  byId("forecast").hidden = !forecast;
  if (forecast) {
    const size = forecast.recommended.stack_size;
    const caveat = forecast.lower_bound ? ", or more: some stacks may be deeper still" : "";
    byId("forecast").lastElementChild.replaceChildren(
      forecastChart(forecast.sizes, recorded),
      faint(`Expected share and file size. Recommended: dwarf,${size}${caveat}.`),
    );
  }
  const items = advice.flatMap(({ text, command, samples, wins }) => [
    element("p", {}, text),
    command && element("code", { className: "command" }, command),
    samples && faint(`Wins ${wins === "names" ? "names in " : ""}${formatCount(samples)} samples.`),
  ].filter((part) => part));
  byId("advice").hidden = false;
  byId("advice").lastElementChild.replaceChildren(
    ...(items.length ? items : [element("p", {}, "Nothing to improve in how this was recorded.")]),
  );
}

function showRecordings({ recordings }) {
  if (!recordings.length) return;
  const gain = (recording) => recording.advice[0]?.samples ?? 0;
  const neediestFirst = [...recordings].sort((a, b) => gain(b) - gain(a));
  const choice = byId("recording");
  choice.append(...neediestFirst.map(({ path }) => element("option", {}, path)));
  choice.hidden = recordings.length < 2;
  choice.onchange = () => showRecording(neediestFirst[choice.selectedIndex]);
  showRecording(neediestFirst[0]);
}

function functionButton(name, find) {
  return element("button", { className: "name", type: "button", onclick: () => find(name) }, name);
}

function showFunctions(tree, find) {
  const { self, total } = tree.functionWeights(0);
  const whole = tree.total[0][0];
  const heaviest = [...self.keys()].filter((name) => self[name]).sort((a, b) => self[b] - self[a]);
  const rows = heaviest.slice(0, 20).map((name) => [
    formatShare(self[name], whole),
    formatShare(total[name], whole),
    functionButton(tree.names[name], find),
  ]);
  if (rows.length) fillSection("functions", table(["Self", "Inclusive", "Function"], rows));
}

function describeRoute({ partner, change, path }) {
  if (partner) return faint(`${change > 0 ? "from" : "to"} ${partner}`);
  if (!(path?.functions.length > 1)) return null;
  const callers = path.functions.slice(-6, -1).join(" › ");
  return faint(`${path.percent_of_change.toFixed(0)}% of it under ${callers}`);
}

function showChanges(diff, find) {
  const [amount, difference] = [amountFormat(diff.unit, false), amountFormat(diff.unit, true)];
  const cells = (row) => {
    const tone = row.finding !== "real" ? "" : row.change > 0 ? "bad" : "good";
    return [
      element("span", { className: tone }, signed(row.change, difference)),
      `± ${difference(row.upper - row.change)}`,
      amount(row.base),
      amount(row.new),
      element("span", { className: tone || "faint" }, row.finding),
      element("div", {}, functionButton(row.name, find), describeRoute(row)),
    ];
  };
  const headings = ["Change", "Margin", "Base", "New", "Finding", "Function"];
  const titles = { self: "Self", inclusive: "Inclusive", added: "Added", vanished: "Vanished" };
  const parts = Object.entries(titles)
    .filter(([key]) => diff[key].length)
    .flatMap(([key, title]) => [element("h2", {}, title), table(headings, diff[key].map(cells))]);
  fillSection("changes", ...parts);
  fillSection("notes", ...diff.notes.map((note) => element("p", {}, note)));
}
