function findingTag(finding) {
  return element("span", { className: `finding ${finding}` }, finding);
}

function describeRoute({ partner, change, path }) {
  if (partner) return faint(`${change > 0 ? "from" : "to"} ${partner}`);
  if (!(path?.functions.length > 1)) return null;
  const callers = path.functions.slice(-6, -1).map((name) => shorten(name, 48));
  return faint(`${path.percent_of_change.toFixed(0)}% of it under ${callers.join(" › ")}`);
}

// Only a real change is good or bad.
function toneOf({ finding, change }) {
  if (finding !== "real") return "";
  return change > 0 ? "bad" : "good";
}

// `nameOf` makes the element for a function's name.
function showChanges({ diff, findings }, nameOf) {
  const [amount, difference] = [amountFormat(diff.unit, false), amountFormat(diff.unit, true)];
  const cells = (row) => [
    element("span", { className: toneOf(row) }, signed(row.change, difference)),
    `± ${difference(row.upper - row.change)}`,
    amount(row.base),
    amount(row.new),
    findingTag(row.finding),
    element("div", {}, nameOf(row.name), describeRoute(row)),
  ];
  const headings = ["Change", "Margin", "Base", "New", "Finding", "Function"];
  const titles = { self: "Self", inclusive: "Inclusive", added: "Added", vanished: "Vanished" };
  const lists = Object.entries(titles).filter(([key]) => diff[key].length);
  const isReal = lists.some(([key]) => diff[key].some(toneOf));
  const verdict = lists.length ? "No function's change is real." : "No function changed.";
  fill(
    byId("changes"),
    element("h2", {}, "Changes"),
    !isReal && element("p", {}, verdict),
    lists.length && keyToChanges(diff.unit, findings.kinds),
    ...lists.flatMap(([key, title]) => [
      element("h3", {}, title),
      table(headings, diff[key].map(cells)),
    ]),
  ).hidden = false;
}

function keyToChanges(unit, findings) {
  const terms = [
    unit === "percent" && ["Change", "the new share less the base's, in points"],
    ["Margin", "how large a change could be by chance; more baselines narrow it"],
    ...findings.map(({ name, meaning }) => [findingTag(name), meaning]).reverse(),
  ];
  const entries = terms
    .filter(Boolean)
    .flatMap(([term, meaning]) => [element("dt", {}, term), element("dd", {}, meaning)]);
  return element("dl", { id: "key" }, ...entries);
}

function showRuns({ diff }) {
  const cells = (run) => [
    run === diff.new ? "new" : "base",
    (run.samples_are_inferred ? "≈ " : "") + formatCount(run.samples),
    amountFormat(diff.weight_unit, false)(run.weight),
    formatTruncated(run.truncated_percent, 100, run.truncated_is_lower_bound),
    element("code", {}, run.path),
  ];
  const headings = ["Side", "Samples", "Cost", "Truncated", "Input"];
  fillSection("runs", table(headings, [...diff.baselines, diff.new].map(cells)));
  fillSection("notes", ...diff.notes.map((note) => element("p", {}, note)));
}
