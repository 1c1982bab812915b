const facts = JSON.parse(byId("facts").textContent);
const tree = new CallTree(
  byId("names").textContent,
  byId("nodes").textContent,
  facts.nodes,
  facts.diff ? 2 : 1,
);
if (facts.diff) {
  const { kinds, self, inclusive } = facts.findings;
  for (const entry of tree.functions.values()) {
    const finding = (digits) => kinds[parseInt(digits[entry.name], 16)].name;
    entry.findings = { self: finding(self), inclusive: finding(inclusive) };
  }
}
const palette = facts.diff ? paletteOfChanges(tree) : paletteOfCode(tree);
const explorer = new Explorer(tree, facts, palette);
const { address, graph, tooltip } = explorer;

// Returns what a key does, if anything.
function actionOf({ key, shiftKey, target }) {
  if (target === byId("search")) {
    return {
      Enter: () => explorer.step(shiftKey ? -1 : 1),
      Escape: () => graph.canvas.focus({ preventScroll: true }),
    }[key];
  }
  if (target instanceof HTMLSelectElement) return undefined;
  if (key.startsWith("Arrow") && target === graph.canvas)
    return () => explorer.zoom(graph.neighbour(key), "arrows");
  return {
    "/": () => {
      byId("search").focus();
      byId("search").select();
    },
    n: () => explorer.step(1),
    N: () => explorer.step(-1),
    i: () => explorer.openView(explorer.scene.kind === "inverted" ? "top-down" : "inverted"),
    Escape: () => explorer.escape(),
  }[key];
}

function pressKey(event) {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
}

// The first click of two moves frames and names, so the second would land on another.
function dropSecondClick(event) {
  if (event.detail > 1 && !event.target.closest(".toolbar")) event.stopPropagation();
}

function redraw() {
  graph.draw();
  tooltip.update();
}

showHeader(facts);
showOutcomes(facts);
showRecordings(facts);
showLegend(palette);
if (facts.diff) {
  const entryOf = (name) => explorer.functionsByText.get(name);
  const nameOf = (name) =>
    entryOf(name) ? explorer.panels.nameButton(entryOf(name)) : element("code", {}, name);
  showChanges(facts, nameOf);
  showRuns(facts);
  explorer.firstSubject = entryOf(facts.diff.self[0]?.name) ?? explorer.firstSubject;
}
byId("widths").hidden = !facts.diff;
byId("details").hidden = !tree.functions.size && !facts.diff;
explorer.show();

graph.canvas.onclick = (event) => explorer.zoom(graph.frameUnder(event));
graph.viewport.onscroll = redraw;
new ResizeObserver(() => {
  graph.layOut();
  redraw();
}).observe(graph.viewport);
for (const button of byId("views").children) button.onclick = () => explorer.openView(button.value);
byId("search").oninput = ({ target }) => address.change({ search: target.value }, "typing");
byId("case").onclick = () =>
  address.change({ case: address.state.case === "match" ? "ignore" : "match" });
byId("previous").onclick = () => explorer.step(-1);
byId("next").onclick = () => explorer.step(1);
byId("widths").onchange = ({ target }) => address.change({ widths: target.value });
byId("reset").onclick = () => explorer.reset();
addEventListener("click", dropSecondClick, { capture: true });
addEventListener("keydown", pressKey);
