// Uses reports in one browser. html_test.c runs this in a scratch folder, with PERF_UNWIND set and
// the pages that only C can make.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { Browser, SHIFT } from "./browser.mjs";

const PROFILES = {
  "<i>": `app;main;</script><b> 250
    app;main;parse;lex 250
    app;main_[s];parse;lex 250
    app;[truncated: stack-limit];lex 250`,
  calls: `app;main;load;memcpy 300
    app;main;load 50
    app;main;save;pack;memcpy 100
    app;main;save;write 150
    app;main;walk;visit;walk;walk;memcpy 200
    app;main;walk;visit 200`,
  labels: `app;[truncated: stack-limit];lex 10
    app;main;[unknown] 20
    app;main_[s];lex 30
    app;main;Runs_slowly 40`,
  thread: "main;start;main;work 5\nmain;start;main 15\nmain;start;idle 80",
  hidden: `app;a;b 499999
    app;a;tiny;needle 1
    app;${"deep;".repeat(60)}sunken 400000
    app;z;${"long_".repeat(12)}Lexer 100000`,
  marked: "app;[truncated: stack-limit];lex 10",
  unmarked: "app;main;lex 30",
  base: `app;main;gone 2000
    app;main;grew 1000
    app;main;same 4000
    app;main;shrank 2000
    app;main;wobbled 1000`,
  new: `app;main;grew 7800
    app;main;same 8000
    app;main;shrank 2000
    app;main;wobbled 2200`,
};
const leaf = (_, i) => `app;main;a${i % 10};b${i % 100};c${i % 1000};d;e;f;leaf${i} 1\n`;
const recursion = `app${";recurse".repeat(20000)} 25000`;
PROFILES.large = Array.from({ length: 100000 }, leaf).join("") + recursion;
for (const [name, text] of Object.entries(PROFILES)) writeFileSync(name, text.replace(/^ +/gm, ""));

const page = await Browser.start();

// Opens the report that perf-unwind writes for the arguments.
function open(words, options) {
  const command = [...words.split(" "), "--format", "html", "-o", "report.html"];
  execFileSync(process.env.PERF_UNWIND, command, { stdio: "pipe" });
  return page.open("report.html", options);
}

// No page may throw, or ask for anything but itself.
function check(name, steps) {
  return test(name, async () => {
    await steps();
    assert.deepEqual(page.errors.splice(0), []);
    assert.deepEqual(
      page.requests.splice(0).filter((url) => !/^blob:|^file:.*\.html/.test(url)),
      [],
    );
  });
}

function hueOf([red, green, blue]) {
  if (Math.max(red, green, blue) - Math.min(red, green, blue) < 25) return "grey";
  if (red > green + 20 && blue > green + 20) return "violet";
  return red > blue ? "warm" : "cool";
}

const hue = async (across, row) => hueOf(await page.frameColour(across, row));
const shows = async (selector, text) => assert.equal(await page.text(selector), text);
const holds = async (selector, pattern) => assert.match(await page.text(selector), pattern);
const valueOf = (selector) => page.run((found) => document.querySelector(found).value, selector);
const choose = (name, within = "#functions") => page.click(`${within} [role=button]`, name);

await check("names stay text, and frames say what they are", async () => {
  await open("<i>");
  await shows("h1", "<i>");
  assert.equal(await page.run(() => document.querySelectorAll("b, i").length), 0);
  assert.equal(await page.hover(0.1, 3), "</script><b> Inclusive: 25.00% (250) Self: 25.00% (250)");
  assert.equal(await page.hover(0.1, 4), "");
  assert.match(await page.hover(0.6, 2), /^main_\[s\] .* Borrowed from another sample/);
  assert.match(await page.hover(0.9, 2), /^\[truncated: stack-limit\] .* These stacks were cut/);
  assert.deepEqual([await hue(0.6, 2), await hue(0.4, 2)], ["cool", "warm"]);
  assert.equal(await page.search("pt><b"), "Matched 25.00%, in 1 place");
});

await check("clicks and keys move the zoom, and the page names the keys", async () => {
  await open("<i>");
  await page.clickFrame(0.4, 3);
  await shows("#focus", "Zoomed to parse (25.00%)");
  assert.match(await page.hover(0.99, 4), /^lex /);
  await page.press("ArrowLeft");
  await shows("#focus", "Zoomed to </script><b> (25.00%)");
  await page.press("Escape");
  await shows("#focus", "Click a frame to zoom.");
  await holds("#keys", /search.*match.*invert.*zoom.*Esc/);
});

await check("the inverted graph starts where samples fell", async () => {
  await open("calls");
  await page.press("i");
  assert.equal(await page.hover(0.1, 1), "memcpy Self: 60.00% (600)");
  assert.equal(await page.hover(0.1, 2), "load Through this caller: 30.00% (300)");
  assert.equal(await page.hover(0.55, 3), "save Through this caller: 10.00% (100)");
  assert.equal(await page.search("walk"), "Matched 40.00%, in 2 places");
  assert.deepEqual([await hue(0.4, 2), await hue(0.1, 2)], ["violet", "warm"]);
  await page.press("Enter");
  await shows("#focus", "Zoomed to walk (20.00%)");
});

await check("a function has callers and callees, as lists and as graphs", async () => {
  await open("calls");
  await choose("memcpy");
  await shows("#callers table", "30.00% load 20.00% walk 10.00% pack");
  await shows("#callees", "");
  await page.click("#callers h3 button");
  await shows("#focus", "The callers of memcpy (60.00%).");
  assert.equal(await page.hover(0.9, 2), "save Through this caller: 10.00% (100)");
  await page.clickFrame(0.9, 2);
  await page.click("#views button", "Callees");
  await shows("#focus", "The callees of save (25.00%).");
  assert.equal(await page.hover(0.9, 2), "memcpy Inclusive: 10.00% (100) Self: 10.00% (100)");
});

await check("a search chooses its heaviest function for the panel and the graphs", async () => {
  await open("calls");
  await page.search("a");
  await shows("#function code", "load");
  await page.click("#views button", "Callers");
  await shows("#focus", "The callers of load (35.00%).");
  assert.equal(await page.search("load"), "Matched 35.00%, 1 of 1 place");
  await page.search("load|main");
  await page.press("Enter");
  await shows("#focus", "Zoomed to main (35.00%)");
});

await check("recursion counts once", async () => {
  await open("calls", { fragment: "#function=walk&view=callees" });
  await holds("#function", /Inclusive: 40.00% \(400\) Self: 0.00%/);
  await shows("#callers table", "40.00% main 20.00% visit");
  await shows("#callees table", "40.00% visit 20.00% memcpy");
  await shows("#focus", "The callees of walk (40.00%).");
});

await check("a function has its hot lines", async () => {
  await page.open("lines.html");
  await shows("#lines table", "60.00% lex.c:20 30.00% lex.c:7");
  await choose("peek");
  await shows("#lines table", "10.00% <lex>.h:3");
  await choose("main");
  await shows("#lines", "");
  await page.open("demo.html", { fragment: "#function=hash_name" });
  await holds("#lines", /% \/tmp\/fixture\/demo\.c:34/);
});

await check("the address restores the page, after a reload and for a later run", async () => {
  await open("calls");
  await page.click("#views button", "Inverted");
  await page.clickFrame(0.55, 3);
  await page.search("^p.ck$");
  const isRestored = async (share) => {
    await shows("#focus", `Zoomed to save (${share})`);
    await shows("#views [aria-pressed=true]", "Inverted");
    await shows("#matched", `Matched ${share} as an expression, in 1 place`);
    assert.equal(await valueOf("#search"), "^p.ck$");
  };
  await page.reload();
  await isRestored("10.00%");
  await open("calls marked", { fragment: await page.fragment() });
  await isRestored("9.90%");
});

await check("Back undoes one action, in the graph and in the controls", async () => {
  await open("diff base new");
  await page.clickFrame(0.1, 3);
  await page.press("/");
  for (const letter of "same") await page.press(letter);
  await choose("gone", "#changes");
  assert.deepEqual([await valueOf("#widths"), await valueOf("#search")], ["base", ""]);
  await page.go(-1);
  assert.deepEqual([await valueOf("#widths"), await valueOf("#search")], ["new", "same"]);
  await page.go(-1);
  assert.equal(await valueOf("#search"), "");
  await shows("#matched", "");
  await holds("#focus", /^Zoomed to grew/);
  await page.go(-1);
  await shows("#focus", "Click a frame to zoom.");
  await page.go(3);
  assert.match(await page.hover(0.1, 3), /^gone/);
});

await check("what does not apply in an address is ignored", async () => {
  for (const fragment of [
    "#view=callers&function=absent&zoom=zz.3&widths=x&sort=y",
    "#view=constructor&zoom=.&%=%",
  ]) {
    await open("calls", { fragment });
    await shows("#focus", "Click a frame to zoom.");
  }
});

await check("matches are stepped through, heaviest first", async () => {
  await open("calls");
  assert.equal(await page.search("memcpy"), "Matched 60.00%, in 3 places");
  for (const [modifiers, place, share] of [
    [0, 1, 30],
    [0, 2, 20],
    [SHIFT, 1, 30],
    [SHIFT, 3, 10],
  ]) {
    await page.press("Enter", modifiers);
    await shows("#matched", `Matched 60.00%, ${place} of 3 places`);
    await shows("#focus", `Zoomed to memcpy (${share}.00%)`);
  }
  await page.click("#next");
  await shows("#focus", "Zoomed to memcpy (30.00%)");
  await shows("#functions td:last-child", "memcpy");
});

await check("matches show in narrow frames and out of sight", async () => {
  await open("hidden");
  assert.equal(await page.search("needle"), "Matched <0.01%, in 1 place");
  assert.equal(await hue(0.5, 3), "violet");
  await page.press("Enter");
  await shows("#focus", "Zoomed to needle (<0.01%)");
  await page.click("#reset");
  await page.search("^b$|sunken");
  assert.equal(hueOf(await page.pixel(0.7, -1)), "violet");
  await choose("sunken");
  const rows = await page.boxOf("#flames").then(({ height }) => Math.floor(height / 19));
  assert.match(await page.hover(0.7, rows), /^sunken/);
});

await check("a query is text if a label holds it, and else an expression", async () => {
  await open("labels");
  for (const [query, answer] of [
    ["truncated", "Matched 10.00%,"],
    ["[unknown]", "Matched 20.00%,"],
    ["_[s]", "Matched 30.00%,"],
    ["_[k]", "No match"],
    ["[libc.so.6]", "No match"],
    ["all", "No match"],
    ["^main$", "Matched 90.00% as an expression,"],
    ["^x", "No match as an expression"],
    ["(lex", "Invalid expression: unterminated group"],
    ["runs", "Matched 40.00%,"],
    ["^runs", "Matched 40.00% as an expression,"],
  ])
    assert.equal((await page.search(query)).replace(/ in .*/, ""), answer, query);
  await page.click("#case");
  await shows("#matched", "No match as an expression");
  assert.equal(await page.search("runs"), "No match");
});

await check(
  "an expression that never ends is stopped, and the page answers meanwhile",
  async () => {
    await open("hidden");
    await page.startSearch("^(\\w+:*)+Lex$");
    assert.equal(await page.search("^sunken"), "Matched 40.00% as an expression, in 1 place");
    assert.match(await page.search("^(\\w+:*)+Lex$"), /^Stopped/);
    assert.match(await page.search("Lexer$"), /^Matched 10.00%/);
  },
);

await check("where a server's policy forbids workers, only expressions are lost", async () => {
  await open("calls");
  writeFileSync("strict.html", readFileSync("report.html", "utf8").replace("blob:", "'none'"));
  await page.open("strict.html");
  assert.match(await page.search("^memcpy"), /^This server forbids expressions/);
  assert.match(await page.search("memcpy"), /^Matched 60.00%/);
});

await check("a chosen function matches no thread of its name", async () => {
  await open("thread");
  await choose("main");
  await shows("#matched", "main: 20.00%, in 1 place");
  assert.deepEqual([await hue(0.9, 1), await hue(0.9, 3)], ["grey", "violet"]);
  assert.match(await page.search("main"), /^Matched 100.00%/);
});

await check("a diff colours only real changes, and has a key and both totals", async () => {
  await open("diff base new");
  const hues = [await hue(0.3, 3), await hue(0.6, 3), await hue(0.85, 3), await hue(0.95, 3)];
  assert.deepEqual(hues, ["warm", "grey", "cool", "grey"]);
  assert.match(
    await page.hover(0.1, 3),
    /^grew Inclusive: 10.00% → 39.00% \(\+29.00\) .* self real/,
  );
  assert.match(await page.hover(0.95, 3), /^wobbled Inclusive: 10.00% → 11.00% .* self noise/);
  await holds("#key", /Margin how large .* real beyond .* noise within/);
  await holds("#figures", /10,000 → 20,000/);
  await holds("#runs", /base ≈ 10,000 .* new ≈ 20,000/);
  await holds("#notes", /baseline/);
});

await check("a diff shows what vanished", async () => {
  await open("diff base new");
  assert.equal(await page.search("gone"), "Matched 20.00% → 0.00%");
  await page.press("Enter");
  await shows("#focus", "Zoomed to gone (20.00% → 0.00%)");
  await open("diff base new");
  await choose("gone", "#changes");
  await shows("#matched", "gone: 20.00% → 0.00%, in 1 place");
  assert.equal(await hue(0.1, 3), "violet");
});

await check("a diff of equal inputs says so, and lists the functions", async () => {
  await open("diff base base");
  await holds("#changes", /No function changed/);
  await holds("#functions", /40.00% → 40.00% same/);
});

await check("at 400 pixels nothing overflows, and names have room", async () => {
  await open("diff base new", { width: 400 });
  assert.ok(await page.run(() => document.documentElement.scrollWidth <= innerWidth));
  for (const table of ["#changes", "#functions"]) {
    const { width, right } = await page.boxOf(`${table} [role=button]`);
    assert.ok(width > 250 && right <= 400, table);
  }
});

await check("advice comes after the functions, and its command can be copied", async () => {
  await page.open("advice.html");
  await holds("#advice", /^Advice Mind <\/script>. perf record Copy Wins 12/);
  await holds("#forecast", /60.0% 16 KiB 1 MB.*Recommended: dwarf,20480\./);
  const top = (id) => page.run((id) => document.getElementById(id).offsetTop, id);
  assert.ok((await top("functions")) < (await top("advice")));
  await page.click(".command button");
  await page.click("#search");
  await page.send("Input.dispatchKeyEvent", { type: "keyDown", commands: ["paste"] });
  assert.equal(await valueOf("#search"), "perf record");
});

await check("a name in a table can be selected without choosing it", async () => {
  await open("calls");
  const { x, y } = await page.boxOf("#functions [role=button]", "visit");
  await page.drag({ x, y: y + 8 }, { x: x + 100, y: y + 8 });
  assert.equal(await page.run(() => String(getSelection())), "visit");
  assert.equal(await page.fragment(), "");
  await choose("visit");
  assert.equal(await page.fragment(), "#function=visit");
});

await check("the table sorts by inclusive share, and lengthens", async () => {
  await open("calls");
  await page.click("#functions th button", "Inclusive");
  await shows("#functions tr:nth-child(2)", "0.00% 100.00% main");
  await open("large");
  await page.click("#functions .more");
  assert.equal(await page.run(() => document.querySelectorAll("#functions .name").length), 80);
});

await check("the callers of a zoomed frame stay legible in the dark", async () => {
  await open("<i>", { theme: "dark" });
  await page.clickFrame(0.9, 3);
  const linear = (value) => ((value / 255 + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  for (const row of [0, 1, 2]) {
    const colour = await page.frameColour(0.5, row);
    assert.equal(colour[3], 255);
    assert.ok(light(colour) / light([0x1c, 0x21, 0x28]) >= 4.5);
  }
});

await check("the tooltip follows scrolling, and a double click zooms once", async () => {
  await open("hidden", { height: 500 });
  assert.match(await page.hover(0.1, 2), /^a /);
  const scroll = (id, top) =>
    page.run((id, top) => document.querySelector(id).scrollTo(0, top), id, top);
  await scroll("#viewport", 19);
  assert.match(await page.tooltip(), /^b /);
  await scroll("html", 1000);
  assert.equal(await page.tooltip(), "");
  await page.clickFrame(0.7, 10, 1);
  const zoomed = await page.fragment();
  await page.clickFrame(0.7, 10, 2);
  assert.equal(await page.fragment(), zoomed);
});

await check("a name is shortened to its function and not to a parameter", async () => {
  await open("calls");
  for (const [name, short] of [
    ["run_job(std::string const&, ns::Options)", "run_job"],
    ["ns::Pool<int>::run(void (*)(ns::Job), ns::Options)", "ns::Pool::run"],
    ["ns::Less::operator()(ns::Key, ns::Key)", "Less::operator()"],
    ["(anonymous namespace)::parse(ns::Text)", "parse"],
    ["ns::f<int>(ns::Key)", "ns::f(ns::Key)"],
    ["[libsqlite3.so.0+0x49a0]", "[libsql…+0x49a0]"],
    ["main.(*Server).ServeHTTP", "main.(*Server).…"],
    ["handler (lib::http::Request)", "handler (lib::h…"],
  ])
    assert.equal(await page.run((name) => shorten(name, 16), name), short);
});

await check("shares of outcomes leave out kernel-only samples; no stacks is no fault", async () => {
  await page.open("empty.html");
  await shows("#focus", "There are no samples.");
  await holds("#figures", /Truncated 50.00%/);
  await holds("#outcomes", /complete .* 50.00% stack-limit .* 50.00% kernel-only .* 900$/);
  await page.press("i");
  assert.equal(await page.search("x"), "No match");
});

await check("no share is called truncated that cannot be known", async () => {
  await open("unmarked");
  await holds("#figures", / unknown$/);
  await open("unmarked marked");
  await holds("#figures", / ≥ 25.00%$/);
});

await check("the work of drawing follows the window and not the profile", async () => {
  await open("large");
  await page.run(() => {
    const { prototype } = CanvasRenderingContext2D;
    const { fillRect } = prototype;
    prototype.fillRect = function (...box) {
      window.rectangles++;
      fillRect.apply(this, box);
    };
  });
  const drawsLittle = async (action) => {
    await page.run(() => (window.rectangles = 0));
    await action();
    const count = await page.run(() => window.rectangles);
    assert.ok(count > 0 && count < 5000, `${count} rectangles: ${action}`);
  };
  await drawsLittle(() => page.clickFrame(0.01, 3));
  await shows("#focus", "Zoomed to a0 (8.00%)");
  await drawsLittle(() => page.press("i"));
  await drawsLittle(() => page.search("leaf.*7$"));
  await shows("#matched", "Matched 8.00% as an expression, in 10,000 places");
  await drawsLittle(() => page.search("recurse"));
  await page.click("#reset");
  await page.run(() => document.querySelector("#viewport").scrollTo(0, 300000));
  assert.equal(await page.hover(0.1, 5), "recurse Through this caller: 20.00% (25,000)");
});

await page.close();
