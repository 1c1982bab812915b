const ROW_HEIGHT = 19;
const NARROWEST_FRAME = 1.5;
const NARROWEST_STRIPES = 4;
const MARK_WIDTH = 2;
const EDGE_MARK_HEIGHT = 4;

// Draws a scene: a `view`, its `focus`, the `side` that widths follow, and `matches` or null. Only
// frames that are wide enough to see are laid out, and only the rows in sight are painted, so the
// work follows the window's size and not the profile's.
class FlameGraph {
  constructor(canvas, palette, rowCount) {
    this.canvas = canvas;
    this.palette = palette;
    this.extent = canvas.parentElement;
    this.viewport = this.extent.parentElement;
    this.viewport.style.setProperty("--all-rows", `${rowCount * ROW_HEIGHT}px`);
    this.context = canvas.getContext("2d");
    this.font = `11px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
  }

  show(scene) {
    const before = this.scene;
    this.scene = scene;
    if (["focus", "side", "matches"].every((part) => scene[part] === before?.[part])) return;
    this.layOut();
    if (scene.focus !== before?.focus) this.scrollTo(scene.focus.depth);
    if (scene.matches !== before?.matches) this.revealMatch();
    this.draw();
  }

  // Rows of boxes. A run of frames that are too narrow becomes one box without a frame. `marks` are
  // the boxes of matches, and of narrow frames that are or lead to one, widened so that they show.
  layOut() {
    const { focus, side } = this.scene;
    this.width = this.extent.clientWidth;
    this.rows = [];
    this.marks = [];
    for (let frame = focus; frame; frame = frame.parent)
      this.rows[frame.depth] = [this.place(frame, 0, this.width)];
    const scale = this.width / focus.total[side];
    for (let row = this.rows.at(-1); row.length;) {
      const next = [];
      for (const box of row) if (box.frame) this.placeChildren(box, scale, next);
      if (next.length) this.rows.push(next);
      row = next;
    }
    this.extent.style.height = `${this.rows.length * ROW_HEIGHT}px`;
  }

  place(frame, x, width) {
    const box = { frame, x, width, isMatch: Boolean(this.scene.matches?.isMatch(frame)) };
    if (box.isMatch) this.marks.push(box);
    return box;
  }

  placeChildren({ frame: parent, x }, scale, row) {
    const { view, side, matches } = this.scene;
    let run = null;
    let markedUntil = 0;
    for (const frame of view.childrenOf(parent)) {
      const width = frame.total[side] * scale;
      if (width >= NARROWEST_FRAME) {
        row.push(this.place(frame, x, width));
        run = null;
      } else if (width) {
        if (!run) row.push((run = { frame: null, x, width: 0, isMatch: false }));
        run.width += width;
        if (x >= markedUntil && matches?.holdsMatch(frame)) {
          const left = Math.min(x, this.width - MARK_WIDTH);
          this.marks.push({ frame, x: left, width: MARK_WIDTH, isNarrow: true });
          markedUntil = x + MARK_WIDTH;
        }
      }
      x += width;
    }
  }

  // How far a row is under the top of what is in sight.
  offsetOf(row) {
    return row * ROW_HEIGHT - this.viewport.scrollTop;
  }

  isInSight(row) {
    const offset = this.offsetOf(row);
    return offset >= 0 && offset + ROW_HEIGHT <= this.viewport.clientHeight;
  }

  // Leaves room for what lies under the row.
  scrollTo(row) {
    const offset = this.offsetOf(row);
    if (offset < 0 || offset > this.viewport.clientHeight / 2)
      this.viewport.scrollTop = (row - 4) * ROW_HEIGHT;
  }

  // Scrolls to the widest match, unless the reader has zoomed to something.
  revealMatch() {
    if (!this.marks.length || this.scene.focus.depth) return;
    const { frame } = this.marks.reduce((a, b) => (b.width > a.width ? b : a));
    if (!this.isInSight(frame.depth)) this.scrollTo(frame.depth);
  }

  draw() {
    const { canvas, context, viewport } = this;
    const height = viewport.clientHeight;
    const [across, down] = [this.width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) {
      Object.assign(canvas, { width: across, height: down });
      canvas.style.height = `${height}px`;
    }
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, height);
    context.font = this.font;
    context.textBaseline = "middle";
    this.letterWidth = context.measureText("m").width;
    const first = Math.floor(viewport.scrollTop / ROW_HEIGHT);
    this.rows.slice(first, first + height / ROW_HEIGHT + 2).forEach((row, index) => {
      const y = this.offsetOf(first + index);
      for (const box of row) this.drawBox(box, y);
    });
    this.drawMarks(height);
  }

  drawBox({ frame, x, width, isMatch }, y) {
    const { context } = this;
    const fill = (style) => {
      context.fillStyle = style;
      context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    };
    if (!frame) return fill(COLOURS.narrow);
    fill(isMatch ? COLOURS.match : this.palette.colour(frame));
    if (frame.depth < this.scene.focus.depth && !isMatch) fill(COLOURS.veil);
    if (width > NARROWEST_STRIPES && stripesOf(frame)) fill(stripesOf(frame));
    const room = Math.floor((width - 8) / this.letterWidth);
    if (room < 3) return;
    context.fillStyle = COLOURS.text;
    context.fillText(shorten(frame.label.text, room), x + 4, y + ROW_HEIGHT / 2, width - 6);
  }

  // A match that is out of sight shows at the edge behind which it lies.
  drawMarks(height) {
    const { context } = this;
    context.fillStyle = COLOURS.hiddenMatch;
    const top = this.offsetOf(0);
    const edges = [0, height - EDGE_MARK_HEIGHT].map((y) => ({ y, starts: new Set() }));
    for (const { frame, x, width, isNarrow } of this.marks) {
      const y = top + frame.depth * ROW_HEIGHT;
      if (y + ROW_HEIGHT < EDGE_MARK_HEIGHT || y > edges[1].y) {
        // Marks come row by row, so the first to start at a point covers the later ones.
        const edge = edges[y < 0 ? 0 : 1];
        if (!edge.starts.has(x)) context.fillRect(x, edge.y, width, EDGE_MARK_HEIGHT);
        edge.starts.add(x);
      } else if (isNarrow) {
        context.fillRect(x, y, width, ROW_HEIGHT - 1);
      }
    }
  }

  // The frame at a point of the window, or undefined.
  frameUnder({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const row = Math.floor((clientY - top + this.viewport.scrollTop) / ROW_HEIGHT);
    const holds = ({ x, width }) => clientX - left >= x && clientX - left < x + width;
    const mark = this.marks.find((box) => box.frame.depth === row && holds(box));
    return (mark ?? this.rows[row]?.find(holds))?.frame;
  }

  // Where an arrow key leads from the focus: up, down to the heaviest frame, or to a sibling.
  neighbour(key) {
    const { view, focus, side } = this.scene;
    const shown = (parent) => view.childrenOf(parent).filter((frame) => frame.total[side]);
    if (key === "ArrowUp") return focus.parent;
    if (key === "ArrowDown") return shown(focus).sort((a, b) => b.total[side] - a.total[side])[0];
    const siblings = focus.parent ? shown(focus.parent) : [];
    return siblings[siblings.indexOf(focus) + (key === "ArrowLeft" ? -1 : 1)];
  }
}
