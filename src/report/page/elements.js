const LONGEST_CLICK = 4; // pixels

const byId = (id) => document.getElementById(id);
const faint = (text) => element("p", { className: "faint" }, text);

// Names reach the page only as text nodes, never as markup. Falsy children are left out.
function fill(parent, ...children) {
  parent.replaceChildren(...children.filter(Boolean));
  return parent;
}

function element(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, ...children);
}

function fillSection(id, ...children) {
  byId(id).append(...children);
  byId(id).hidden = !children.length;
}

// The last column is for names, and the others are for figures.
function table(headings, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = rows.map((cells) => line("td", cells));
  return element("table", {}, headings && line("th", headings), ...body);
}

// A table of the first `count` items, which the reader can lengthen.
function longTable(headings, items, cellsOf, count) {
  const rest = items.length - count;
  const lengthen = () => {
    const longer = longTable(headings, items, cellsOf, 4 * count);
    whole.replaceWith(longer);
    longer.querySelector(".more")?.focus({ preventScroll: true });
  };
  const whole = element(
    "div",
    {},
    table(headings, items.slice(0, count).map(cellsOf)),
    rest > 0 &&
      element("button", { className: "more", onclick: lengthen }, `${formatCount(rest)} more`),
  );
  return whole;
}

// The text of a real button cannot be selected. A drag that selects this one does not press it.
function selectableButton(text, press) {
  let start;
  const onmousedown = (event) => (start = event);
  const onclick = ({ x, y }) => {
    const isDrag = start && Math.hypot(x - start.x, y - start.y) > LONGEST_CLICK;
    if (!isDrag) press();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    press();
  };
  const properties = { className: "name", role: "button", tabIndex: 0 };
  return element("span", { ...properties, onmousedown, onclick, onkeydown }, text);
}

// navigator.clipboard is absent from pages that are served over plain HTTP, as CI's often are.
function copyable(text, className) {
  const code = element("code", {}, text);
  const copy = () => {
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) return;
    getSelection().removeAllRanges();
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  const button = element("button", { onclick: copy }, "Copy");
  return element("div", { className: `copyable ${className}` }, code, button);
}
