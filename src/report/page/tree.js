"use strict";

const ROLE = { function: 0, borrowed: 1, command: 2, marker: 3 };
const USE = { real: 1, inlined: 2, kernel: 4, jit: 8 };

// Numbers are written in base64's alphabet, five bits to a digit, lowest first. The sixth bit says
// that another digit follows.
function numberReader(text) {
  const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const digits = new Uint8Array(128);
  [...alphabet].forEach((letter, value) => (digits[letter.charCodeAt(0)] = value));
  let position = 0;
  return () => {
    for (let value = 0, scale = 1; ; scale *= 32) {
      const digit = digits[text.charCodeAt(position++)];
      value += (digit & 31) * scale;
      if (!(digit & 32)) return value;
    }
  };
}

// Extends the hash of a sequence by one number. Hashes have 45 bits, so every step is exact.
function extendHash(hash, number) {
  const modulus = 2 ** 45 - 55;
  const sum = hash * 251 + number;
  return sum - Math.floor(sum / modulus) * modulus;
}

// What a frame shows: a name in one of its roles. There is one object for each such pair.
function makeLabel(name, role, { text: bare, uses }) {
  let text = bare || "all";
  if (role === ROLE.marker) text = `[truncated: ${bare}]`;
  if (role === ROLE.borrowed) text = `${bare}_[s]`;
  let hash = 1;
  for (let i = 0; i < text.length; i++) hash = extendHash(hash, text.charCodeAt(i));
  return { name, role, text, uses, hash, isFunction: role <= ROLE.borrowed };
}

// The call tree in preorder, as flat arrays: node 0 is the root, and a node's descendants run up
// to its `end`. `self` and `total` hold an array for each side of a comparison, or just one.
// A name is an index into `names`, and `label` holds indices into `labels`.
class CallTree {
  constructor(nameText, nodeText, count, sides) {
    const readName = (line) => ({
      text: line.slice(1).replaceAll("\t", "<"),
      uses: parseInt(line[0], 16),
    });
    this.names = nameText.split("\n").slice(0, -1).map(readName);
    this.labels = [];
    this.count = count;
    this.label = new Uint32Array(count);
    this.parent = new Uint32Array(count);
    this.end = new Uint32Array(count);
    this.depth = new Uint32Array(count);
    this.isCut = new Uint8Array(count);
    this.pathHash = new Float64Array(count);
    this.self = Array.from({ length: sides }, () => new Float64Array(count));
    this.decode(numberReader(nodeText));
    this.total = this.self.map((weights) => weights.slice());
    for (let node = count - 1; node > 0; node--) {
      const parent = this.parent[node];
      this.end[parent] = Math.max(this.end[parent], this.end[node]);
      for (const total of this.total) total[parent] += total[node];
    }
    this.whole = this.total.map((total) => total[0]);
    this.height = this.depth.reduce((deepest, depth) => Math.max(deepest, depth)) + 1;
    this.functions = this.weighFunctions();
  }

  // A node is one number (from the lowest bit: two for the role, "has weights", "has children",
  // "is a last child", then the name), followed by its self weights if it has any.
  decode(readNumber) {
    const known = Object.values(ROLE).map(() => new Array(this.names.length));
    const awaitingChildren = [0];
    for (let node = 0; node < this.count; node++) {
      const head = readNumber();
      const [name, role] = [Math.floor(head / 32), head & 3];
      const parent = head & 16 ? awaitingChildren.pop() : awaitingChildren.at(-1);
      known[role][name] ??= this.labels.push(makeLabel(name, role, this.names[name])) - 1;
      this.label[node] = known[role][name];
      this.parent[node] = parent;
      this.end[node] = node + 1;
      this.depth[node] = node && this.depth[parent] + 1;
      this.isCut[node] = role === ROLE.marker || this.isCut[parent];
      this.pathHash[node] = extendHash(this.pathHash[parent], this.labelOf(node).hash);
      if (head & 4) for (const weights of this.self) weights[node] = readNumber();
      if (head & 8) awaitingChildren.push(node);
    }
  }

  labelOf(node) {
    return this.labels[this.label[node]];
  }

  // By name: the function's nodes, and its self and inclusive weight on each side.
  weighFunctions() {
    const functions = new Map();
    for (let node = 1; node < this.count; node++) {
      const { name, isFunction } = this.labelOf(node);
      if (!isFunction) continue;
      if (!functions.has(name)) functions.set(name, { name, ...this.names[name], nodes: [] });
      functions.get(name).nodes.push(node);
    }
    for (const entry of functions.values()) {
      entry.self = sumWeights(this.self, entry.nodes);
      entry.total = this.weightThrough(entry.nodes);
    }
    return functions;
  }

  // Those of the ascending `nodes` that lie under no other of them.
  outermost(nodes) {
    const kept = [];
    for (const node of nodes) if (!kept.length || node >= this.end[kept.at(-1)]) kept.push(node);
    return kept;
  }

  // By side, the weight of the stacks that hold any of the ascending `nodes`, each counted once.
  weightThrough(nodes) {
    return sumWeights(this.total, this.outermost(nodes));
  }

  // Direct calls to and from a function, as { label, total }. A stack counts once for each partner,
  // and a call of the function to itself is left out.
  calls({ name, nodes }) {
    const [callers, callees] = [new Map(), new Map()];
    const add = (calls, partner, callee) => {
      const label = this.labelOf(partner);
      if (label.isFunction && label.name === name) return;
      const key = label.isFunction ? label.name : label;
      if (!calls.has(key)) calls.set(key, { label, nodes: [] });
      calls.get(key).nodes.push(callee);
    };
    for (const node of nodes) {
      add(callers, this.parent[node], node);
      for (let child = node + 1; child < this.end[node]; child = this.end[child])
        add(callees, child, child);
    }
    const weigh = (call) => ({
      label: call.label,
      total: this.weightThrough(Uint32Array.from(call.nodes).sort()),
    });
    return { callers: [...callers.values()].map(weigh), callees: [...callees.values()].map(weigh) };
  }
}

function sumWeights(sides, nodes) {
  return sides.map((weights) => nodes.reduce((sum, node) => sum + weights[node], 0));
}
