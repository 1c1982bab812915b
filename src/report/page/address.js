// All that the reader has chosen, as strings. It lives in the URL's fragment, so that a reload, a
// link, Back and Forward restore it. Members at these defaults are left out.
const DEFAULT_STATE = {
  view: "top-down",
  function: "",
  zoom: "",
  search: "",
  case: "ignore",
  widths: "new",
  sort: "self",
};

class Address {
  // `show` is called after every change, whether the page or the browser made it.
  constructor(show) {
    this.show = show;
    this.read();
    addEventListener("popstate", () => {
      this.read();
      show();
    });
  }

  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    this.state = { ...DEFAULT_STATE, ...Object.fromEntries(given) };
    this.lastSeries = null;
  }

  // Successive changes of one `series`, such as the letters of a query, are one step for Back.
  change(changes, series = null) {
    if (Object.entries(changes).every(([key, value]) => this.state[key] === value)) return;
    Object.assign(this.state, changes);
    this.show();
    const chosen = Object.entries(this.state).filter(
      ([key, value]) => value !== DEFAULT_STATE[key],
    );
    const method = series && series === this.lastSeries ? "replaceState" : "pushState";
    history[method](null, "", `#${new URLSearchParams(chosen)}`);
    this.lastSeries = series;
  }
}
