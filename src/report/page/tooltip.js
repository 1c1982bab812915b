// Describes the frame under the pointer. Frames move under a pointer that rests, so whatever moves
// them calls `update`.
class Tooltip {
  constructor(graph, amounts) {
    Object.assign(this, { graph, amounts, box: byId("tooltip") });
    const follow = (pointer) => {
      this.pointer = pointer;
      this.update();
    };
    graph.canvas.onpointermove = follow;
    graph.canvas.onpointerleave = () => follow(null);
    addEventListener("scroll", () => this.update());
  }

  update() {
    const { box, graph, pointer } = this;
    const isOver = pointer && document.elementFromPoint(pointer.x, pointer.y) === graph.canvas;
    const frame = isOver && graph.frameUnder(pointer);
    box.hidden = !frame;
    graph.canvas.style.cursor = frame ? "pointer" : "";
    if (!frame) return;
    fill(box, element("code", {}, frame.label.text), ...this.describe(frame));
    box.style.left = "0"; // so that its width does not depend on where it last stood
    const place = (at, size, room) => `${Math.max(0, Math.min(at + 14, room - size - 8))}px`;
    box.style.left = place(pointer.x, box.offsetWidth, innerWidth);
    box.style.top = place(pointer.y, box.offsetHeight, innerHeight);
  }

  describe(frame) {
    const { view } = this.graph.scene;
    const { label, depth, total, nodes } = frame;
    const line = (kind, weights) => element("p", {}, `${kind}: ${this.amounts.inFull(weights)}`);
    const lines = [];
    if (!view.isUpward)
      lines.push(line("Inclusive", total), line("Self", sumWeights(view.tree.self, nodes)));
    else if (!depth) lines.push(line("Inclusive", total));
    else lines.push(line(depth === 1 && !view.subject ? "Self" : "Through this caller", total));
    const findings = label.isFunction && view.tree.functions.get(label.name).findings;
    if (findings)
      lines.push(faint(`Whole function: inclusive ${findings.inclusive}, self ${findings.self}.`));
    return [...lines, faint(describeOrigin(frame))];
  }
}

function describeOrigin({ label, isCut }) {
  if (label.role === ROLE.borrowed) return "Borrowed from another sample by stitching.";
  if (isCut) return "These stacks were cut: their outer frames are missing.";
  return (label.uses & (USE.real | USE.inlined)) === USE.inlined ? "Inlined into its caller." : "";
}
