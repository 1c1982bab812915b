// `kind` is "cut" or "unwindable". As in `stats`, shares are of the unwindable samples.
function countOutcomes(outcomes, kind) {
  return outcomes.reduce((sum, outcome) => sum + (outcome[kind] ? outcome.count : 0), 0);
}

// Nothing shows whether a chain that was not unwound here is whole.
function formatTruncated(cut, whole, isLowerBound) {
  if (!cut && (isLowerBound || !whole)) return "unknown";
  return (isLowerBound ? "≥ " : "") + formatShare(cut, whole);
}

// A figure is a name, a value and perhaps a tone.
function figuresOfRun({ samples, weight, weighsTime, duration, outcomes }) {
  const [cut, unwindable] = ["cut", "unwindable"].map((kind) => countOutcomes(outcomes, kind));
  const isUnsure = outcomes.some(({ name }) => name === "recorded-chain");
  return [
    samples !== null && ["Samples", formatCount(samples)],
    weight !== samples && ["Total cost", (weighsTime ? formatTime : formatCount)(weight)],
    duration && ["Duration", formatTime(duration)],
    ["Truncated", formatTruncated(cut, unwindable, isUnsure), cut && "bad"],
  ];
}

function figuresOfDiff({ baselines, new: now, total, weight_unit: unit }) {
  const base = baselines.reduce((sum, run) => sum + run.weight, 0) / baselines.length;
  const costs = [base, now.weight].map(amountFormat(unit, false)).join(" → ");
  if (!total) return [["Total cost", "not comparable"]];
  const size = signed(total.change, (value) => value.toFixed(1));
  const margin = (total.upper - total.change).toFixed(1);
  const verdict = `Change, ${total.finding === "noise" ? "within" : "beyond"} the noise`;
  return [
    [baselines.length > 1 ? "Total cost, from the baselines' mean" : "Total cost", costs],
    [verdict, `${size}% ± ${margin}`, toneOf(total)],
  ];
}

function showHeader(facts) {
  const { diff, lost } = facts;
  const bases = diff?.baselines;
  const base = bases?.length > 1 ? `${bases.length} baselines` : bases?.[0].path;
  const title = diff ? `${base} → ${facts.title}` : facts.title;
  byId("title").textContent = title;
  document.title = `${title} · perf-unwind`;
  byId("kicker").textContent = ["perf-unwind", diff && "diff", facts.event]
    .filter(Boolean)
    .join(" · ");

  const figures = diff ? figuresOfDiff(diff) : figuresOfRun(facts);
  if (lost) figures.push(["Lost samples", formatCount(lost), "bad"]);
  const show = ([name, value, tone]) =>
    element("div", {}, element("dt", {}, name), element("dd", { className: tone || "" }, value));
  fill(byId("figures"), ...figures.filter(Boolean).map(show));
}

function showOutcomes({ outcomes }) {
  const total = countOutcomes(outcomes, "unwindable");
  const tones = { complete: "good", stitched: "borrowed" };
  const order = (a, b) => b.unwindable - a.unwindable || b.count - a.count;
  const rows = [...outcomes].sort(order).map((outcome) => {
    const share = formatShare(outcome.count, total);
    const bar = element("div", {});
    bar.style.width = share;
    bar.style.background = `var(--${outcome.cut ? "bad" : (tones[outcome.name] ?? "plain")})`;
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
    element(
      "p",
      {},
      ...text.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part)),
    ),
    command && copyable(command, "command"),
    samples && faint(`Wins ${wins === "names" ? "names in " : ""}${formatCount(samples)} samples.`),
  ]);
  byId("advice").hidden = false;
  fill(
    byId("advice").lastElementChild,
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
