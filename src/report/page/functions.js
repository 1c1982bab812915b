const LISTED_FUNCTIONS = 20;
const LISTED_CALLS = 6;

// The table of functions, and the panel about one of them. `actions` has `choose(entry)`,
// `openView(view, entry)` and `sortBy(measure)`; an entry is one of the tree's `functions`.
class FunctionPanels {
  constructor(tree, amounts, { lines, weight }, actions) {
    Object.assign(this, { tree, amounts, lines, weight, actions });
    const rank = (entries, measure) =>
      [...entries].sort((a, b) => Math.max(...b[measure]) - Math.max(...a[measure]));
    const inclusive = rank(tree.functions.values(), "total");
    this.rankings = { inclusive, self: rank(inclusive, "self") };
  }

  // The heaviest first. `isWanted` has a flag by label, or is undefined for all functions.
  rank(sort, isWanted) {
    if (!isWanted) return this.rankings[sort];
    const labels = this.tree.labels.filter((label, index) => isWanted[index] && label.isFunction);
    const names = new Set(labels.map(({ name }) => name));
    return this.rankings[sort].filter(({ name }) => names.has(name));
  }

  nameButton(entry) {
    return selectableButton(entry.text, () => this.actions.choose(entry));
  }

  // `entries` come from rank().
  showTable(sort, entries) {
    if (entries === this.listed) return;
    this.listed = entries;
    const isAll = entries === this.rankings[sort];
    const heading = (text, measure) => {
      const onclick = () => this.actions.sortBy(measure);
      return element("button", { onclick, ariaPressed: measure === sort, title: "Sort" }, text);
    };
    const headings = [heading("Self", "self"), heading("Inclusive", "inclusive"), "Function"];
    const { brief } = this.amounts;
    const cells = (entry) => [brief(entry.self), brief(entry.total), this.nameButton(entry)];
    fill(
      byId("functions"),
      element("h2", {}, isAll ? "Heaviest functions" : "Matching functions"),
      entries.length ? longTable(headings, entries, cells, LISTED_FUNCTIONS) : faint("None."),
    );
  }

  showFunction(entry) {
    if (entry === this.shown) return;
    this.shown = entry;
    const { callers, callees } = this.tree.calls(entry);
    const lines = this.linesOf(entry);
    const measure = (kind, weights, finding) =>
      element("p", {}, `${kind}: ${this.amounts.inFull(weights)} `, finding && findingTag(finding));
    fill(
      byId("function"),
      copyable(entry.text, "subject"),
      faint("In all its stacks, whatever the zoom"),
      measure("Inclusive", entry.total, entry.findings?.inclusive),
      measure("Self", entry.self, entry.findings?.self),
      this.callList("Callers", "callers", callers),
      callees.length && this.callList("Callees", "callees", callees),
      lines.size && this.lineList(lines),
    );
  }

  callList(title, view, calls) {
    const entry = this.shown;
    const cells = ({ label, total }) => [
      this.amounts.brief(total),
      label.isFunction
        ? this.nameButton(this.tree.functions.get(label.name))
        : element("span", { className: "name faint" }, label.text),
    ];
    const onclick = () => this.actions.openView(view, entry);
    return element(
      "div",
      { id: view },
      element("h3", {}, title, element("button", { onclick }, "Show as a graph")),
      longTable(null, calls.sort(heavierFirst), cells, LISTED_CALLS),
    );
  }

  // Self weights by "file:line". A line has a row for each library that it was compiled into.
  linesOf(entry) {
    const { files, rows } = this.lines;
    const weights = new Map();
    for (const [name, file, line, weight] of rows) {
      if (name !== entry.name) continue;
      const place = `${files[file]}:${line}`;
      weights.set(place, (weights.get(place) ?? 0) + weight);
    }
    return weights;
  }

  lineList(weights) {
    const lines = [...weights].sort(([, a], [, b]) => b - a);
    const cells = ([place, weight]) => [
      formatShare(weight, this.weight),
      element("code", {}, place),
    ];
    return element(
      "div",
      { id: "lines" },
      element("h3", {}, this.tree.total.length > 1 ? "Hot lines in the new run" : "Hot lines"),
      longTable(null, lines, cells, LISTED_CALLS),
    );
  }
}
