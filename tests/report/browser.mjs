// Drives headless Chromium as a person would, with the browser's own mouse, keys and history. It
// speaks the DevTools protocol over a pipe, so it opens no port.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { pathToFileURL } from "node:url";

const ROW_HEIGHT = 19;
const KEY_CODES = {
  Enter: 13,
  Escape: 27,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
};
export const SHIFT = 8;

export class Browser {
  #awaited = new Map(); // by the id of a request or the name of an event
  #lastId = 0;
  #session;
  errors = [];
  requests = [];

  static async start() {
    const browser = new Browser();
    const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });
    const target = await browser.send("Target.attachToTarget", { targetId, flatten: true });
    browser.#session = target.sessionId;
    for (const domain of ["Page", "Runtime", "Network"]) await browser.send(`${domain}.enable`);
    await browser.send("Emulation.setFocusEmulationEnabled", { enabled: true });
    return browser;
  }

  constructor() {
    const options = [
      "--headless",
      "--remote-debugging-pipe",
      "--user-data-dir=browser",
      "--no-first-run",
      "--disable-gpu",
      "--disable-smooth-scrolling",
      "--disable-background-networking",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND",
      ...(process.geteuid() === 0 ? ["--no-sandbox"] : []),
    ];
    this.process = spawn("chromium", options, {
      env: { ...process.env, HOME: process.cwd() },
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
    });
    let unread = "";
    this.process.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
  }

  #receive({ id, method, params, result, error }) {
    if (method === "Runtime.exceptionThrown") this.errors.push(params.exceptionDetails);
    if (method === "Network.requestWillBeSent") this.requests.push(params.request.url);
    const waiter = this.#awaited.get(id ?? method);
    this.#awaited.delete(id ?? method);
    if (error) waiter.reject(new Error(error.message));
    else waiter?.resolve(result);
  }

  #arrivalOf(key) {
    return new Promise((resolve, reject) => this.#awaited.set(key, { resolve, reject }));
  }

  send(method, params) {
    const id = ++this.#lastId;
    const message = JSON.stringify({ id, method, params, sessionId: this.#session });
    this.process.stdio[3].write(`${message}\0`);
    return this.#arrivalOf(id);
  }

  async close() {
    this.process.stdio[3].end();
    await once(this.process, "exit");
  }

  // Calls the function in the page.
  async run(action, ...inputs) {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
      expression: `(${action})(...${JSON.stringify(inputs)})`,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  // Waits until scrolling has been painted and no search is under way.
  settle() {
    return this.run(async () => {
      do for (let i = 0; i < 2; i++) await new Promise(requestAnimationFrame);
      while (document.querySelector("[aria-busy=true]"));
    });
  }

  async #await(event, method, params) {
    await Promise.all([this.#arrivalOf(event), this.send(method, params)]);
    await this.settle();
  }

  async open(file, { fragment = "", width = 1200, height = 900, theme = "light" } = {}) {
    const screen = { width, height, deviceScaleFactor: 1, mobile: false };
    await this.send("Emulation.setDeviceMetricsOverride", screen);
    const features = [{ name: "prefers-color-scheme", value: theme }];
    await this.send("Emulation.setEmulatedMedia", { features });
    // A query makes it a new document, even if only the fragment differs.
    const url = `${pathToFileURL(file)}?${this.#lastId}${fragment}`;
    await this.#await("Page.loadEventFired", "Page.navigate", { url });
  }

  reload() {
    return this.#await("Page.loadEventFired", "Page.reload");
  }

  // Back is -1 and Forward is 1.
  go(steps) {
    const expression = `history.go(${steps})`;
    return this.#await("Page.navigatedWithinDocument", "Runtime.evaluate", { expression });
  }

  fragment() {
    return this.run(() => location.hash);
  }

  text(selector) {
    const read = (selector) => document.querySelector(selector)?.innerText ?? "";
    return this.run(read, selector).then((text) => text.replace(/\s+/g, " ").trim());
  }

  // The box of the first element that `selector` finds and that holds `text`, scrolled into sight.
  boxOf(selector, text = "") {
    const find = (selector, text) => {
      const all = [...document.querySelectorAll(selector)];
      const found = all.find((element) => element.textContent.includes(text));
      found.scrollIntoView({ block: "nearest" });
      return found.getBoundingClientRect().toJSON();
    };
    return this.run(find, selector, text);
  }

  // `across` is a fraction of the graph's width; rows count from the first in sight.
  async pointOfFrame(across, row) {
    const { x, y, width } = await this.boxOf("#flames");
    return { x: x + width * across, y: y + ROW_HEIGHT * (row + 0.5) };
  }

  mouse(type, point, more) {
    return this.send("Input.dispatchMouseEvent", { type, ...point, ...more });
  }

  async drag(from, to, clickCount = 1) {
    await this.mouse("mousePressed", from, { button: "left", clickCount });
    await this.mouse("mouseMoved", to, { button: "left" });
    await this.mouse("mouseReleased", to, { button: "left", clickCount });
    await this.settle();
  }

  async click(selector, text) {
    const { x, y, height } = await this.boxOf(selector, text);
    const point = { x: x + 8, y: y + Math.min(8, height / 2) };
    await this.drag(point, point);
  }

  async clickFrame(across, row, clickCount) {
    const point = await this.pointOfFrame(across, row);
    await this.drag(point, point, clickCount);
  }

  async hover(across, row) {
    await this.mouse("mouseMoved", await this.pointOfFrame(across, row));
    return this.tooltip();
  }

  async tooltip() {
    await this.settle();
    return (await this.run(() => document.querySelector("#tooltip").hidden))
      ? ""
      : this.text("#tooltip");
  }

  async press(key, modifiers = 0) {
    const text = key.length === 1 ? key : undefined;
    const event = { key, text, modifiers, windowsVirtualKeyCode: KEY_CODES[key] };
    await this.send("Input.dispatchKeyEvent", { type: "keyDown", ...event });
    await this.send("Input.dispatchKeyEvent", { type: "keyUp", ...event });
    await this.settle();
  }

  // Replaces the query, and does not wait for the answer.
  async startSearch(text) {
    await this.run(() => document.activeElement.blur());
    await this.send("Input.dispatchKeyEvent", { type: "keyDown", key: "/", text: "/" });
    await this.send("Input.insertText", { text });
  }

  async search(text) {
    await this.startSearch(text);
    await this.settle();
    return this.text("#matched");
  }

  // As red, green, blue and alpha. A negative `y` counts from the graph's lower edge.
  pixel(across, y) {
    const read = (across, y) => {
      const canvas = document.querySelector("#flames");
      const [left, top] = [canvas.width * across, y < 0 ? canvas.height + y : y];
      return [...canvas.getContext("2d").getImageData(left, top, 1, 1).data];
    };
    return this.run(read, across, y);
  }

  // Taken above the frame's text.
  frameColour(across, row) {
    return this.pixel(across, ROW_HEIGHT * row + 1);
  }
}
