
const facts = JSON.parse(byId("facts").textContent);
const tree = new CallTree(
  byId("names").textContent,
  byId("nodes").textContent,
  facts.nodes,
  facts.diff ? 2 : 1,
);
const graph = new FlameGraph(tree, byId("flames"));

function describeWeights(kind, weights, node) {
  if (!facts.diff) {
    const format = facts.weighsTime ? formatTime : formatCount;
    const weight = weights[0][node];
    return `${kind}: ${formatShare(weight, tree.total[0][0])} (${format(weight)})`;
  }
  const [base, now] = weights.map((side) => side[node] * facts.nodeUnit);
  const amount = amountFormat(facts.diff.unit, false);
  const change = signed(now - base, amountFormat(facts.diff.unit, true));
  return `${kind}: ${amount(base)} → ${amount(now)} (${change})`;
}

function describeOrigin(node) {
  if (tree.role[node] === ROLE.borrowed) return "Borrowed from another sample by stitching.";
  if (tree.isCut[node]) return "These stacks were cut: their outer frames are missing.";
  const uses = tree.uses[tree.name[node]] & (USE.real | USE.inlined);
  return uses === USE.inlined ? "Inlined into its caller." : "";
}

function showTooltip(event) {
  const node = graph.nodeAt(event);
  const tooltip = byId("tooltip");
  tooltip.hidden = node === undefined;
  graph.canvas.style.cursor = tooltip.hidden ? "" : "pointer";
  if (tooltip.hidden) return;
  tooltip.replaceChildren(
    element("code", {}, tree.label(node)),
    element("p", {}, describeWeights("Inclusive", tree.total, node)),
    element("p", {}, describeWeights("Self", tree.self, node)),
    faint(describeOrigin(node)),
  );
  tooltip.style.left = "0"; // so that its width does not depend on where it last stood
  const place = (pointer, size, room) => `${Math.max(0, Math.min(pointer + 14, room - size - 8))}px`;
  tooltip.style.left = place(event.clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = place(event.clientY, tooltip.offsetHeight, innerHeight);
}

function zoom(node) {
  if (node === undefined) return;
  graph.zoom(node);
  byId("reset").disabled = !node;
  const total = tree.total[graph.side];
  byId("focus").textContent = node
    ? `Zoomed to ${tree.label(node)} (${formatShare(total[node], total[0])})`
    : total[0] ? "Click a frame to zoom." : "There are no samples.";
}

// C++ names are full of operators, so a query matches as plain text too. A whole label, such as
// "[unknown]", matches only so.
function matcher(query) {
  const isPlain = (text) => text.includes(query);
  if (tree.select((node) => tree.label(node) === query).includes(1) || tree.names.includes(query))
    return isPlain;
  try {
    const expression = new RegExp(query);
    return (text) => isPlain(text) || expression.test(text);
  } catch {
    return isPlain;
  }
}

function showMatches() {
  const query = byId("search").value;
  const weight = query && tree.weightWith(graph.matches, graph.side);
  const share = formatShare(weight, tree.total[graph.side][0]);
  byId("matched").textContent = query && (weight ? `Matched ${share}` : "No match");
  graph.draw();
}

function search() {
  const query = byId("search").value;
  const matches = matcher(query);
  const test = (node) =>
    matches(tree.label(node)) ||
    (tree.role[node] === ROLE.borrowed && matches(tree.names[tree.name[node]]));
  graph.matches = query ? tree.select(test) : [];
  showMatches();
}

// Only functions match, so that the share is the table's even if a thread has the same name.
function find(name) {
  byId("search").value = `^${name.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}$`;
  const test = (node) => tree.isFunction(node) && tree.names[tree.name[node]] === name;
  graph.matches = tree.select(test);
  showMatches();
  byId("search").scrollIntoView({ block: "center" });
}

function showLegend() {
  const seen = (use) => tree.uses.some((uses) => uses & use);
  const neutral = COLOURS.change(0);
  const kinds = facts.diff
    ? [["dearer", COLOURS.change(0.8)], ["cheaper", COLOURS.change(-0.8)]]
    : [
        ["user code", COLOURS.user(0.5)],
        seen(USE.kernel) && ["kernel", COLOURS.kernel(0.5)],
        seen(USE.jit) && ["JIT", COLOURS.jit(0.5)],
      ];
  if (tree.role.includes(ROLE.marker))
    kinds.push(["cut stack", facts.diff ? neutral : COLOURS.cut(0.5), graph.stripes.cut]);
  if (tree.role.includes(ROLE.borrowed))
    kinds.push(["stitched on", facts.diff ? neutral : COLOURS.borrowed(), graph.stripes.borrowed]);
  for (const [name, ...fills] of kinds.filter((kind) => kind)) {
    const swatch = element("canvas", { width: 18, height: 12 });
    for (const fillStyle of fills)
      Object.assign(swatch.getContext("2d"), { fillStyle }).fillRect(0, 0, 18, 12);
    byId("legend").append(element("li", { className: "faint" }, swatch, name));
  }
}

function pressKey(event) {
  if (event.key === "Escape") {
    zoom(0);
  } else if (event.key === "/" && event.target !== byId("search")) {
    byId("search").focus();
  } else if (event.key.startsWith("Arrow") && event.target === graph.canvas) {
    zoom(graph.neighbour(event.key));
  } else {
    return;
  }
  if (event.key !== "Escape") event.preventDefault();
}

showHeader(facts);
showOutcomes(facts);
showRecordings(facts);
showLegend();
if (facts.diff) showChanges(facts.diff, find);
else showFunctions(tree, find);
byId("side").hidden = !facts.diff;
zoom(0);

graph.canvas.onmousemove = showTooltip;
graph.canvas.onmouseleave = () => (byId("tooltip").hidden = true);
graph.canvas.onclick = (event) => zoom(graph.nodeAt(event));
graph.viewport.onscroll = () => graph.draw();
byId("reset").onclick = () => zoom(0);
byId("search").oninput = search;
byId("side").onchange = (event) => {
  graph.side = Number(event.target.value);
  zoom(tree.total[graph.side][graph.focus] ? graph.focus : 0);
  showMatches();
};
addEventListener("resize", () => graph.layOut());
addEventListener("keydown", pressKey);
