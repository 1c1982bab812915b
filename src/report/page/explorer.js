// Keeps the graph, its controls and the panels in step with the address. Every action only changes
// the address, and `show` derives all else from it, so no two parts of the page can disagree.
class Explorer {
  constructor(tree, facts, palette) {
    this.tree = tree;
    this.amounts = amountsOf(facts, tree);
    this.graph = new FlameGraph(byId("flames"), palette, tree.height);
    this.tooltip = new Tooltip(this.graph, this.amounts);
    this.panels = new FunctionPanels(tree, this.amounts, facts, this);
    this.searcher = new Searcher(tree);
    this.address = new Address(() => this.show());
    this.functionsByText = new Map(
      [...tree.functions.values()].map((entry) => [entry.text, entry]),
    );
    this.found = {}; // the searcher's last answer
    this.firstSubject = this.panels.rankings.self[0];

    this.viewOf = rememberLast((kind, subject) => new VIEWS[kind].Kind(tree, subject));
    this.labelsOf = rememberLast(({ name }) =>
      Uint8Array.from(tree.labels, (label) => label.isFunction && label.name === name),
    );
    this.matchesOf = rememberLast((view, isWanted, side) => view.locate(isWanted, side));
    this.rank = rememberLast((sort, isWanted) => this.panels.rank(sort, isWanted));
    this.startSearch = rememberLast((query, matchesCase) => this.search(query, matchesCase));
  }

  async search(query, matchesCase) {
    byId("matched").ariaBusy = true;
    this.found = await this.searcher.find(query, matchesCase);
    byId("matched").ariaBusy = false;
    this.show();
  }

  // An address may be mistyped, or from another report. What does not apply is ignored.
  resolve(state) {
    const chosen = this.functionsByText.get(state.function);
    const isUsable = Object.hasOwn(VIEWS, state.view) && (chosen || !VIEWS[state.view].hasSubject);
    const kind = isUsable ? state.view : DEFAULT_STATE.view;
    const view = this.viewOf(kind, VIEWS[kind].hasSubject ? chosen : undefined);
    const side = state.widths === "base" ? 0 : this.tree.total.length - 1;
    const zoomed = view.frameAtAddress(state.zoom);
    const focus = zoomed?.total[side] ? zoomed : view.root;
    const found = state.search ? this.found : {};
    const marksChosen = chosen && !state.search && !view.subject;
    const isWanted = marksChosen ? this.labelsOf(chosen) : found.isWanted;
    const matches = isWanted ? this.matchesOf(view, isWanted, side) : null;
    const focused = focus.label.isFunction && this.tree.functions.get(focus.label.name);
    const sort = state.sort === "inclusive" ? state.sort : DEFAULT_STATE.sort;
    const listed = this.rank(sort, found.isWanted);
    const subject = focused || (found.isWanted && listed[0]) || chosen || this.firstSubject;
    return { kind, view, side, focus, found, matches, chosen, marksChosen, sort, listed, subject };
  }

  show() {
    const { state } = this.address;
    this.startSearch(state.search, state.case === "match");
    const scene = (this.scene = this.resolve(state));
    this.graph.show(scene);
    this.showControls(state);
    this.showMatches(scene);
    byId("focus").textContent = this.describeFocus(scene);
    this.panels.showTable(scene.sort, scene.listed);
    if (scene.subject) this.panels.showFunction(scene.subject);
    this.tooltip.update();
  }

  showControls(state) {
    const { kind, side, focus, subject, chosen } = this.scene;
    if (byId("search").value !== state.search) byId("search").value = state.search;
    byId("case").ariaPressed = state.case === "match";
    byId("widths").selectedIndex = side;
    byId("reset").disabled = !focus.depth && !chosen && !state.search;
    for (const button of byId("views").children) {
      button.ariaPressed = button.value === kind;
      button.disabled = !subject;
    }
  }

  showMatches({ matches, found, chosen, marksChosen }) {
    const count = matches?.places.length;
    const lead = marksChosen ? `${shorten(chosen.text, 40)}:` : "Matched";
    const words = [];
    if (found.problem) words.push(found.problem);
    else if (matches?.total.some(Boolean))
      words.push(`${lead} ${this.amounts.brief(matches.total)}`);
    else if (matches) words.push("No match");
    if (found.isExpression) words.push(" as an expression");
    if (count) {
      const index = this.indexOfFocus();
      const places = `${formatCount(count)} ${count > 1 ? "places" : "place"}`;
      words.push(index < 0 ? `, in ${places}` : `, ${index + 1} of ${places}`);
    }
    byId("matched").textContent = words.join("");
    byId("search").ariaInvalid = Boolean(found.problem);
    byId("previous").disabled = byId("next").disabled = !matches?.total.some(Boolean);
  }

  describeFocus({ kind, view, focus, side }) {
    const describe = ({ label, total }) =>
      `${shorten(label.text, 80)} (${this.amounts.brief(total)})`;
    const ofSubject = view.subject && `The ${kind} of ${describe(view.root)}.`;
    if (!view.root.total[side])
      return ofSubject ? `${ofSubject} This side has none.` : "There are no samples.";
    if (focus.depth) return `Zoomed to ${describe(focus)}`;
    if (ofSubject) return ofSubject;
    return view.isUpward
      ? "Functions by self cost, above their callers."
      : "Click a frame to zoom.";
  }

  // Among the places of the matches; -1 if it is none of them.
  indexOfFocus() {
    const { focus, matches } = this.scene;
    const origins = new Set(focus.origins);
    const isFocus = ({ origin, depth }) => depth === focus.depth && (!depth || origins.has(origin));
    return matches.places.findIndex(isFocus);
  }

  zoom(frame, series) {
    if (frame) this.address.change({ zoom: this.scene.view.addressOf(frame) }, series);
  }

  // Zooms to the next match, or with -1 to the previous one.
  step(direction) {
    if (!this.scene.matches?.total.some(Boolean)) return;
    this.address.change(this.widthsThatShow(this.scene.matches), "step");
    const { view, matches } = this.scene;
    const index = this.indexOfFocus();
    const next = index < 0 && direction < 0 ? -1 : (index + direction) % matches.places.length;
    this.zoom(view.frameAt(matches.places.at(next)), "step");
  }

  // What was added has no width in the base, and what vanished has none in the new run.
  widthsThatShow({ total }) {
    return total[this.scene.side] ? {} : { widths: this.scene.side ? "base" : "new" };
  }

  choose(entry, view = this.scene.kind) {
    const changes = { view, function: entry.text, zoom: "", search: "" };
    this.address.change({ ...changes, ...this.widthsThatShow(entry) });
    byId("graph").scrollIntoView({ block: "nearest" });
  }

  openView(view, entry = this.scene.subject) {
    if (VIEWS[view].hasSubject) this.choose(entry, view);
    else this.address.change({ view, zoom: "" });
  }

  sortBy(sort) {
    this.address.change({ sort });
  }

  reset() {
    const view = this.scene.view.subject ? DEFAULT_STATE.view : this.scene.kind;
    this.address.change({ view, function: "", zoom: "", search: "" });
  }

  // Undoes the zoom first, and then the rest.
  escape() {
    if (this.scene.focus.depth) this.zoom(this.scene.view.root);
    else this.reset();
  }
}

// Calls `compute` again only when the arguments differ from the last ones.
function rememberLast(compute) {
  let last;
  return (...inputs) => {
    if (!last?.inputs.every((input, i) => input === inputs[i]))
      last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}
