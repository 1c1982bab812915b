
const ROW_HEIGHT = 19;
const NARROWEST_FRAME = 1.5;
const COLOURS = {
  user: (shade) => `hsl(${24 + 24 * shade} 92% ${66 + 6 * shade}%)`,
  kernel: (shade) => `hsl(${205 + 16 * shade} 72% 74%)`,
  jit: (shade) => `hsl(${85 + 30 * shade} 52% 68%)`,
  cut: (shade) => `hsl(${4 + 14 * shade} 42% ${77 + 5 * shade}%)`,
  borrowed: () => "hsl(176 52% 70%)",
  command: () => "hsl(215 14% 82%)",
  marker: () => "hsl(4 78% 66%)",
  match: () => "hsl(285 85% 76%)",
  narrow: () => "hsl(215 10% 60% / 35%)",
  // From -1, much cheaper, to 1, much dearer.
  change: (size) => {
    const strength = Math.abs(size);
    return `hsl(${size > 0 ? 4 : 214} ${Math.min(85, 400 * strength)}% ${89 - 25 * strength}%)`;
  },
};

function stripes(context, rises) {
  const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
  const pen = tile.getContext("2d");
  pen.strokeStyle = "rgb(40 40 60 / 22%)";
  pen.moveTo(0, rises ? 8 : 0);
  pen.lineTo(8, rises ? 0 : 8);
  pen.stroke();
  return context.createPattern(tile, "repeat");
}

const TEMPLATE_ARGUMENTS = /(?<=\w)(?<!operator)<[^<>]*>/g;
// Innermost parentheses that follow a name or lie in others: not `operator()` or Go's `.(*T)`.
const PARAMETERS = /(?=\()(?<=[^\s.:]|\([^()]*)(?<!\boperator)\([^()]*\)/g;
const OUTER_SCOPE = /^(?:[^<(]|\([^()]*\))+?::(?=.)/;

function withoutAll(text, innermost) {
  for (let before; before !== text; ) {
    before = text;
    text = text.replace(innermost, "");
  }
  return text;
}

// The end of a qualified name says most, so template arguments go first, then parameters, and then
// outer scopes.
function shorten(name, room) {
  let short = name;
  for (const part of [TEMPLATE_ARGUMENTS, PARAMETERS])
    if (short.length > room) short = withoutAll(short, part);
  while (short.length > room && OUTER_SCOPE.test(short)) short = short.replace(OUTER_SCOPE, "");
  return short.length > room ? `${short.slice(0, room - 1)}…` : short;
}

// Draws callers above callees. Only frames that are wide enough to see are laid out, and only the
// rows in view are painted, so the work follows the window's size and not the profile's.
class FlameGraph {
  constructor(tree, canvas) {
    this.tree = tree;
    this.canvas = canvas;
    this.extent = canvas.parentElement;
    this.viewport = this.extent.parentElement;
    this.context = canvas.getContext("2d");
    this.stripes = { cut: stripes(this.context, true), borrowed: stripes(this.context, false) };
    this.side = tree.total.length - 1;
    this.focus = 0;
    this.matches = []; // by node
    this.largestChange = 0;
    for (let node = 1; this.side && node < tree.count; node++)
      this.largestChange = Math.max(this.largestChange, Math.abs(this.change(node)));
  }

  change(node) {
    return this.tree.total[1][node] - this.tree.total[0][node];
  }

  // Rows of frames. A run of frames that are too narrow becomes one, marked `isBlur`.
  layOut() {
    const { tree } = this;
    const total = tree.total[this.side];
    this.width = this.extent.clientWidth;
    this.rows = [];
    for (let node = this.focus; !this.rows[0]; node = tree.parent[node])
      this.rows[tree.depth[node]] = [{ node, x: 0, width: this.width }];
    const scale = this.width / total[this.focus];
    for (let row = this.rows.at(-1); row.length; ) {
      const next = [];
      for (const frame of row) if (!frame.isBlur) this.placeChildren(frame, scale, next);
      if (next.length) this.rows.push(next);
      row = next;
    }
    this.extent.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.draw();
  }

  placeChildren(frame, scale, row) {
    const { tree } = this;
    let x = frame.x;
    let blur = null;
    for (let node = frame.node + 1; node < tree.end[frame.node]; node = tree.end[node]) {
      const width = tree.total[this.side][node] * scale;
      if (width >= NARROWEST_FRAME) {
        row.push({ node, x, width });
        blur = null;
      } else if (width) {
        if (!blur) row.push((blur = { node, x, width: 0, isBlur: true }));
        blur.width += width;
      }
      x += width;
    }
  }

  colour(node) {
    const { tree } = this;
    const name = tree.name[node];
    const shade = (name * 0.618034) % 1;
    if (this.matches[node]) return COLOURS.match();
    if (tree.total.length > 1) {
      // A change shows strongly if it is large both for the frame and for the program.
      const change = this.change(node);
      const own = Math.max(tree.total[0][node], tree.total[1][node]);
      const strength = Math.abs(change) / Math.sqrt(own * Math.max(this.largestChange, 1));
      return COLOURS.change(Math.sign(change) * Math.min(1, 1.5 * strength));
    }
    if (tree.role[node] === ROLE.marker) return COLOURS.marker();
    if (tree.role[node] === ROLE.command) return COLOURS.command();
    if (tree.role[node] === ROLE.borrowed) return COLOURS.borrowed();
    if (tree.uses[name] & USE.kernel) return COLOURS.kernel(shade);
    if (tree.isCut[node]) return COLOURS.cut(shade);
    return tree.uses[name] & USE.jit ? COLOURS.jit(shade) : COLOURS.user(shade);
  }

  draw() {
    const { canvas, context, viewport } = this;
    canvas.style.height = "0"; // so that it does not prop the viewport open
    const shown = viewport.clientHeight;
    const top = viewport.scrollTop;
    canvas.style.height = `${shown}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = shown * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
    context.textBaseline = "middle";
    this.letterWidth = context.measureText("m").width;
    const first = Math.floor(top / ROW_HEIGHT);
    this.rows.slice(first, Math.ceil((top + shown) / ROW_HEIGHT)).forEach((row, index) => {
      context.globalAlpha = first + index < this.tree.depth[this.focus] ? 0.6 : 1;
      for (const frame of row) this.drawFrame(frame, (first + index) * ROW_HEIGHT - top);
    });
  }

  drawFrame({ node, x, width, isBlur }, y) {
    const { context, tree } = this;
    const fill = (style) => {
      context.fillStyle = style;
      context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    };
    fill(isBlur ? COLOURS.narrow() : this.colour(node));
    if (isBlur) return;
    if (tree.role[node] === ROLE.borrowed) fill(this.stripes.borrowed);
    else if (tree.isCut[node]) fill(this.stripes.cut);
    const room = Math.floor((width - 8) / this.letterWidth);
    if (room < 3) return;
    context.fillStyle = "#1c2128";
    context.fillText(shorten(tree.label(node), room), x + 4, y + ROW_HEIGHT / 2, width - 6);
  }

  // The node under a mouse event, or undefined.
  nodeAt(event) {
    const box = this.canvas.getBoundingClientRect();
    const x = event.clientX - box.left;
    const row = Math.floor((event.clientY - box.top + this.viewport.scrollTop) / ROW_HEIGHT);
    const holds = (frame) => !frame.isBlur && x >= frame.x && x < frame.x + frame.width;
    return this.rows[row]?.find(holds)?.node;
  }

  // Where an arrow key leads from the focus: to the caller, the heaviest callee or a sibling.
  neighbour(key) {
    const { tree, focus } = this;
    const total = tree.total[this.side];
    const children = (parent) => {
      const nodes = [];
      for (let node = parent + 1; node < tree.end[parent]; node = tree.end[node])
        if (total[node]) nodes.push(node);
      return nodes;
    };
    if (key === "ArrowUp") return tree.parent[focus];
    if (key === "ArrowDown") return children(focus).sort((a, b) => total[b] - total[a])[0];
    const siblings = focus ? children(tree.parent[focus]) : [];
    return siblings[siblings.indexOf(focus) + (key === "ArrowLeft" ? -1 : 1)];
  }

  zoom(node) {
    this.focus = node;
    this.layOut();
    const top = this.tree.depth[node] * ROW_HEIGHT - this.viewport.scrollTop;
    if (top < 0 || top > this.viewport.clientHeight / 2) {
      this.viewport.scrollTop += top - 2 * ROW_HEIGHT;
      this.draw();
    }
  }
}
