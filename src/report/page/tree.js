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

// The call tree in preorder, as flat arrays: node 0 is the root, and a node's descendants run up
// to its `end`. `self` and `total` hold an array for each side of a comparison, or just one.
class CallTree {
  constructor(nameText, nodeText, count, sides) {
    const lines = nameText.split("\n").slice(0, -1);
    this.names = lines.map((line) => line.slice(1).replaceAll("\t", "<"));
    this.uses = lines.map((line) => parseInt(line[0], 16));
    this.count = count;
    this.name = new Uint32Array(count);
    this.parent = new Uint32Array(count);
    this.end = new Uint32Array(count);
    this.depth = new Uint32Array(count);
    this.role = new Uint8Array(count);
    this.isCut = new Uint8Array(count);
    this.self = Array.from({ length: sides }, () => new Float64Array(count));
    this.decode(numberReader(nodeText));
    this.total = this.self.map((weights) => weights.slice());
    for (let node = count - 1; node > 0; node--) {
      const parent = this.parent[node];
      this.end[parent] = Math.max(this.end[parent], this.end[node]);
      for (const total of this.total) total[parent] += total[node];
    }
  }

  // A node is one number (from the lowest bit: two for the role, "has weights", "has children",
  // "is a last child", then the name), followed by its self weights if it has any.
  decode(readNumber) {
    const awaitingChildren = [0];
    for (let node = 0; node < this.count; node++) {
      const head = readNumber();
      const parent = head & 16 ? awaitingChildren.pop() : awaitingChildren.at(-1);
      this.name[node] = head / 32;
      this.role[node] = head & 3;
      this.parent[node] = parent;
      this.end[node] = node + 1;
      this.depth[node] = node && this.depth[parent] + 1;
      this.isCut[node] = this.role[node] === ROLE.marker || this.isCut[parent];
      if (head & 4) for (const weights of this.self) weights[node] = readNumber();
      if (head & 8) awaitingChildren.push(node);
    }
  }

  label(node) {
    const name = this.names[this.name[node]];
    if (this.role[node] === ROLE.marker) return `[truncated: ${name}]`;
    if (this.role[node] === ROLE.borrowed) return `${name}_[s]`;
    return node ? name : "all";
  }

  isFunction(node) {
    return this.role[node] <= ROLE.borrowed;
  }

  // A flag for each node but the root. `test` is asked about one node of each name and role.
  select(test) {
    const answers = Object.values(ROLE).map(() => new Array(this.names.length));
    const flags = new Uint8Array(this.count);
    for (let node = 1; node < this.count; node++) {
      const known = answers[this.role[node]];
      const name = this.name[node];
      if (known[name] === undefined) known[name] = test(node);
      flags[node] = known[name];
    }
    return flags;
  }

  // The weight of the stacks that hold any of the nodes, each counted once.
  weightWith(isWanted, side) {
    let weight = 0;
    for (let node = 1; node < this.count; ) {
      if (isWanted[node]) {
        weight += this.total[side][node];
        node = this.end[node];
      } else {
        node++;
      }
    }
    return weight;
  }

  // Self and inclusive weight by name.
  functionWeights(side) {
    const self = new Float64Array(this.names.length);
    const total = new Float64Array(this.names.length);
    const countedUntil = new Uint32Array(this.names.length);
    for (let node = 1; node < this.count; node++) {
      if (!this.isFunction(node)) continue;
      const name = this.name[node];
      self[name] += this.self[side][node];
      if (node >= countedUntil[name]) {
        total[name] += this.total[side][node];
        countedUntil[name] = this.end[node];
      }
    }
    return { self, total };
  }
}
