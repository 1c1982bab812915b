// A view arranges the call tree's stacks as a tree of frames. Turned upside down, a profile has
// many times as many frames as nodes, so a frame's children are made only when they are asked for.
//
// A frame stands for the tree's `nodes` that the view reaches by the same labels. Each of them has
// the weights of its entry in `origins`. Any origin and the depth say which frame it is: its place.
class View {
  // `weights` are by side and node. `subject` is the function at the root, if there is one.
  constructor(tree, weights, subject, nodes) {
    Object.assign(this, { tree, weights, subject });
    const label = subject ? this.labelOfSubject(nodes) : tree.labels[0];
    this.root = this.makeFrame(null, label, nodes, nodes);
  }

  // It counts as borrowed only if it is borrowed everywhere.
  labelOfSubject(nodes) {
    const isOwn = (node) => this.tree.labelOf(node).role === ROLE.function;
    return this.tree.labelOf(nodes.find(isOwn) ?? nodes[0]);
  }

  makeFrame(parent, label, nodes, origins) {
    const depth = parent ? parent.depth + 1 : 0;
    const total = sumWeights(this.weights, origins);
    const isCut = nodes.length > 0 && nodes.every((node) => this.tree.isCut[node]);
    return { parent, depth, label, nodes, origins, total, isCut, children: null };
  }

  // The whole tree keeps the order of names, like any flame graph. The others answer "which most?".
  childrenOf(frame) {
    if (frame.children) return frame.children;
    frame.children = this.groupByLabel(this.step(frame)).map((group) =>
      this.makeFrame(frame, this.tree.labelOf(group.nodes[0]), group.nodes, group.origins),
    );
    if (this.subject || this.isUpward) frame.children.sort(heavierFirst);
    return frame.children;
  }

  groupByLabel(all) {
    const { nodes, origins } = all;
    if (nodes.length === 1) return [all]; // most frames, so worth sparing a map
    const groups = new Map();
    nodes.forEach((node, i) => {
      const label = this.tree.label[node];
      if (!groups.has(label)) groups.set(label, { nodes: [], origins: [] });
      groups.get(label).nodes.push(node);
      groups.get(label).origins.push(origins[i]);
    });
    return [...groups.values()];
  }

  // Undefined if the view has no such frame.
  frameAt({ origin, depth }) {
    let frame = this.root;
    for (const label of this.labelsTo(origin, depth))
      frame &&= this.childrenOf(frame).find((child) => child.label === label);
    return frame;
  }

  // A place as text. It follows from names alone, so in another report it is the same or absent.
  addressOf(frame) {
    return frame.depth ? `${this.tree.pathHash[frame.origins[0]].toString(36)}.${frame.depth}` : "";
  }

  frameAtAddress(address) {
    const [hash, digits] = address.split(".");
    const [origin, depth] = [this.tree.pathHash.indexOf(parseInt(hash, 36)), Number(digits)];
    const isPossible = origin > 0 && depth <= this.tree.depth[origin];
    return isPossible ? this.frameAt({ origin, depth }) : undefined;
  }

  // The labels of `node` and its callers, `count` in all.
  labelsFrom(node, count) {
    const labels = [];
    for (; labels.length < count; node = this.tree.parent[node])
      labels.push(this.tree.labelOf(node));
    return labels;
  }

  // Where the labels flagged in `isWanted` are, without making a frame. `places` are those of the
  // nearest matches under the root, each with its `total`, heaviest first on `side`.
  locate(isWanted, side) {
    const { tree, root } = this;
    const byPath = new Map();
    const add = (path, origin, depth) => {
      if (!byPath.has(path)) byPath.set(path, { origin, depth, total: root.total.map(() => 0) });
      const { total } = byPath.get(path);
      this.weights.forEach((weights, each) => (total[each] += weights[origin]));
    };
    const leadsToMatch = this.findNearest((node) => isWanted[tree.label[node]], side, add);
    const isMatch = (frame) =>
      isWanted[tree.label[frame.nodes[0]]] && frame.label !== tree.labels[0];
    const isOnlyRoot = !byPath.size && isMatch(root);
    const places = isOnlyRoot ? [{ depth: 0, total: root.total }] : [...byPath.values()];
    return {
      isMatch,
      holdsMatch: (frame) =>
        frame.nodes.some((node, i) => leadsToMatch[node] && this.weights[side][frame.origins[i]]),
      places: places
        .filter(({ total }) => total[side])
        .sort((a, b) => b.total[side] - a.total[side]),
      total: root.total.map((_, each) => places.reduce((sum, { total }) => sum + total[each], 0)),
    };
  }
}

function heavierFirst(a, b) {
  return b.total.at(-1) + b.total[0] - a.total.at(-1) - a.total[0];
}

// Callees under their callers: the whole tree, or what the subject calls.
class DownwardView extends View {
  constructor(tree, subject) {
    super(tree, tree.total, subject, subject ? tree.outermost(subject.nodes) : [0]);
  }

  // The nodes and origins of all of a frame's children.
  step(frame) {
    const { end } = this.tree;
    const nodes = [];
    for (const node of frame.nodes)
      for (let child = node + 1; child < end[node]; child = end[child]) nodes.push(child);
    return { nodes, origins: nodes };
  }

  labelsTo(origin, depth) {
    return this.labelsFrom(origin, depth).reverse();
  }

  // Calls `add` with the hash of each nearest match's path, and its place. Returns by node whether
  // it is a match or leads to one.
  findNearest(isMatch, side, add) {
    const { tree } = this;
    const path = new Float64Array(tree.count);
    for (const top of this.root.nodes) {
      for (let node = top + 1; node < tree.end[top];) {
        path[node] = extendHash(path[tree.parent[node]], tree.labelOf(node).hash);
        if (isMatch(node)) add(path[node], node, tree.depth[node] - tree.depth[top]);
        node = isMatch(node) ? tree.end[node] : node + 1;
      }
    }
    const leadsToMatch = new Uint8Array(tree.count);
    for (let node = tree.count - 1; node > 0; node--)
      if (leadsToMatch[node] || (isMatch(node) && tree.total[side][node]))
        leadsToMatch[node] = leadsToMatch[tree.parent[node]] = 1;
    return leadsToMatch;
  }
}

// Callers under their callees: from where the samples fell, or from the subject.
class UpwardView extends View {
  isUpward = true;

  constructor(tree, subject) {
    if (subject) super(tree, tree.total, subject, tree.outermost(subject.nodes));
    else super(tree, tree.self, subject, UpwardView.sampledNodes(tree));
  }

  static sampledNodes({ self, count }) {
    const [first, last] = [self[0], self.at(-1)];
    const nodes = [];
    for (let node = 1; node < count; node++) if (first[node] || last[node]) nodes.push(node);
    return nodes;
  }

  // The node that an origin shows in the row under the root.
  firstNode(origin) {
    return this.subject ? this.tree.parent[origin] : origin;
  }

  step({ nodes, origins, depth }) {
    const next = nodes.map((node) => (depth ? this.tree.parent[node] : this.firstNode(node)));
    if (!next.includes(0)) return { nodes: next, origins };
    return { nodes: next.filter(Boolean), origins: origins.filter((_, i) => next[i]) };
  }

  labelsTo(origin, depth) {
    return this.labelsFrom(this.firstNode(origin), depth);
  }

  findNearest(isMatch, side, add) {
    const { tree } = this;
    const path = new Float64Array(tree.count);
    const length = new Uint32Array(tree.count); // of the path up to a match; 0 if there is none
    for (let node = 1; node < tree.count; node++) {
      const rest = isMatch(node) ? 0 : tree.parent[node];
      if (!isMatch(node) && !length[rest]) continue;
      length[node] = length[rest] + 1;
      path[node] = extendHash(path[rest], tree.labelOf(node).hash);
    }
    for (const origin of this.root.origins) {
      const node = this.firstNode(origin);
      if (length[node]) add(path[node], origin, length[node]);
    }
    return length;
  }
}

// By their names in the page's address.
const VIEWS = {
  "top-down": { Kind: DownwardView, hasSubject: false },
  inverted: { Kind: UpwardView, hasSubject: false },
  callers: { Kind: UpwardView, hasSubject: true },
  callees: { Kind: DownwardView, hasSubject: true },
};
