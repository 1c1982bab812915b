// Frames are light and their text is dark in either theme, so one palette serves both.
const COLOURS = {
  user: (shade) => `hsl(${24 + 24 * shade} 92% ${66 + 6 * shade}%)`,
  kernel: (shade) => `hsl(${205 + 16 * shade} 72% 74%)`,
  jit: (shade) => `hsl(${85 + 30 * shade} 52% 68%)`,
  cut: (shade) => `hsl(${4 + 14 * shade} 42% ${77 + 5 * shade}%)`,
  dearer: (strength) => `hsl(4 85% ${86 - 20 * strength}%)`,
  cheaper: (strength) => `hsl(214 85% ${86 - 20 * strength}%)`,
  unchanged: "hsl(215 6% 84%)",
  borrowed: "hsl(176 52% 70%)",
  command: "hsl(215 14% 82%)",
  marker: "hsl(4 78% 66%)",
  match: "hsl(285 85% 76%)",
  hiddenMatch: "hsl(285 80% 58%)",
  narrow: "hsl(215 10% 60% / 35%)",
  veil: "hsl(215 12% 80% / 65%)",
  text: "#1c2128",
};

function stripes(rises) {
  const tile = element("canvas", { width: 8, height: 8 });
  const pen = tile.getContext("2d");
  pen.strokeStyle = "rgb(40 40 60 / 22%)";
  pen.moveTo(0, rises ? 8 : 0);
  pen.lineTo(8, rises ? 0 : 8);
  pen.stroke();
  return pen.createPattern(tile, "repeat");
}

const STRIPES = { cut: stripes(true), borrowed: stripes(false) };

function stripesOf({ label, isCut }) {
  if (label.role === ROLE.borrowed) return STRIPES.borrowed;
  return isCut ? STRIPES.cut : null;
}

// A palette has a frame's `colour`, and a `legend` of names with their fills.
function paletteOfCode({ labels }) {
  const has = (use) => labels.some((label) => label.uses & use);
  return {
    colour({ label: { name, role, uses }, isCut }) {
      const shade = ((name * 5) % 13) / 12; // few, because browsers cache the colours they parse
      if (role === ROLE.marker) return COLOURS.marker;
      if (role === ROLE.command) return COLOURS.command;
      if (role === ROLE.borrowed) return COLOURS.borrowed;
      if (uses & USE.kernel) return COLOURS.kernel(shade);
      if (isCut) return COLOURS.cut(shade);
      return uses & USE.jit ? COLOURS.jit(shade) : COLOURS.user(shade);
    },
    legend: [
      ["user code", COLOURS.user(0.5)],
      has(USE.kernel) && ["kernel", COLOURS.kernel(0.5)],
      has(USE.jit) && ["JIT", COLOURS.jit(0.5)],
      ...legendOfStripes(labels, COLOURS.cut(0.5), COLOURS.borrowed),
    ],
  };
}

// A frame has colour only if it changed the way that its function really did. The colour is strong
// if the change is large both for the frame and for the program.
function paletteOfChanges({ labels, functions }) {
  const growth = ([base, now]) => now - base;
  const realChanges = ({ findings, self, total }) => [
    findings.self === "real" ? growth(self) : 0,
    findings.inclusive === "real" ? growth(total) : 0,
  ];
  const largest = [...functions.values()]
    .flatMap(realChanges)
    .reduce((most, change) => Math.max(most, Math.abs(change)), 0);
  return {
    colour({ label, total }) {
      const change = growth(total);
      const agrees = (real) => real * change > 0;
      if (!label.isFunction || !realChanges(functions.get(label.name)).some(agrees))
        return COLOURS.unchanged;
      const strength = Math.min(1, Math.abs(change) / Math.sqrt(Math.max(...total) * largest));
      return change > 0 ? COLOURS.dearer(strength) : COLOURS.cheaper(strength);
    },
    legend: [
      ["dearer", COLOURS.dearer(0.8)],
      ["cheaper", COLOURS.cheaper(0.8)],
      ["no real change", COLOURS.unchanged],
      ...legendOfStripes(labels, COLOURS.unchanged, COLOURS.unchanged),
    ],
  };
}

function legendOfStripes(labels, underCut, underBorrowed) {
  const has = (role) => labels.some((label) => label.role === role);
  return [
    has(ROLE.marker) && ["cut stack", underCut, STRIPES.cut],
    has(ROLE.borrowed) && ["stitched on", underBorrowed, STRIPES.borrowed],
  ];
}

function showLegend({ legend }) {
  const shared = [
    ["too narrow", COLOURS.narrow],
    ["match", COLOURS.match],
  ];
  for (const [name, ...fills] of [...legend, ...shared].filter(Boolean)) {
    const swatch = element("canvas", { width: 18, height: 12 });
    for (const fillStyle of fills)
      Object.assign(swatch.getContext("2d"), { fillStyle }).fillRect(0, 0, 18, 12);
    byId("legend").append(element("li", { className: "faint" }, swatch, name));
  }
}
