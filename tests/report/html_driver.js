// Appended to a report, before a test's steps. They use the page as a person would: through mouse
// and keyboard events, and what is shown. `say` prints a line for the test to compare.
"use strict";

const said = document.body.appendChild(document.createElement("pre"));
said.id = "said";
const say = (...words) => said.append(`${words.join(" | ")}\n`);
addEventListener("error", (event) => say("error", event.message));

const shown = (selector) => document.querySelector(selector).innerText.replace(/\s+/g, " ").trim();

// `across` is a fraction of the graph's width; rows count from 0.
function point(across, row) {
  const canvas = document.querySelector("#flames");
  const box = canvas.getBoundingClientRect();
  return [canvas, box.width * across, ROW_HEIGHT * (row + 0.5), box];
}

function mouse(type, across, row) {
  const [canvas, x, y, box] = point(across, row);
  canvas.dispatchEvent(new MouseEvent(type, { clientX: box.left + x, clientY: box.top + y }));
}

function hover(across, row) {
  mouse("mousemove", across, row);
  return document.querySelector("#tooltip").hidden ? "nothing" : shown("#tooltip");
}

function hue(across, row) {
  const [canvas, x, y] = point(across, row);
  const [red, green, blue] = canvas.getContext("2d").getImageData(x, y, 1, 1).data;
  if (Math.max(red, green, blue) - Math.min(red, green, blue) < 20) return "grey";
  if (red > green + 20 && blue > green + 20) return "violet";
  return red > blue ? "warm" : "cool";
}

function enter(selector, value) {
  const field = Object.assign(document.querySelector(selector), { value });
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type));
}

function press(key) {
  const event = new KeyboardEvent("keydown", { key, bubbles: true });
  document.querySelector("#flames").dispatchEvent(event);
}

function rectanglesDrawnBy(action) {
  const { prototype } = CanvasRenderingContext2D;
  const { fillRect } = prototype;
  let count = 0;
  prototype.fillRect = function (...box) {
    count++;
    fillRect.apply(this, box);
  };
  action();
  prototype.fillRect = fillRect;
  return count;
}
