const EXPRESSION_TIME_LIMIT = 2000; // milliseconds
// As in `[libc.so.6]` and `_[s]`, which are meant as text even where no label has them.
const BRACKETED_LABEL = /^\[[^[\]]*\]$|_\[\w\]$/;

// The whole program of the worker. Its first message holds the spellings.
function serveExpressions() {
  onmessage = ({ data: spellings }) => {
    onmessage = ({ data: expression }) =>
      postMessage(
        Uint8Array.from(spellings, (texts) => texts.some((text) => expression.test(text))),
      );
  };
}

// Finds labels by text or by regular expression. An expression can take exponential time, and
// nothing interrupts it but the end of its thread, so it runs in a worker.
class Searcher {
  constructor({ labels, names }) {
    // The root is no part of any stack, and a borrowed frame also answers to its bare name.
    this.spellings = labels.map(({ text, role, name }, index) => {
      if (!index) return [];
      return role === ROLE.borrowed ? [text, names[name].text] : [text];
    });
    this.lowerCase = labels.map(({ text }, index) => (index ? text.toLowerCase() : ""));
    this.program = URL.createObjectURL(new Blob([`(${serveExpressions})()`]));
  }

  // Resolves to { isWanted, isExpression }, with a flag by label, or to { problem }; to neither
  // for an empty query; and never if another search starts first. Names are full of operators, so
  // text goes first.
  async find(query, matchesCase) {
    if (this.timer) this.abandon();
    if (!query) return {};
    const lowerQuery = query.toLowerCase();
    const isWanted = Uint8Array.from(this.lowerCase, (lower, index) =>
      matchesCase ? this.spellings[index][0]?.includes(query) : lower.includes(lowerQuery),
    );
    const isPlain = !/[$()*+.?[\\^{|]/.test(query) || BRACKETED_LABEL.test(query);
    if (isPlain || isWanted.includes(1)) return { isWanted };
    try {
      return this.runExpression(new RegExp(query, matchesCase ? "" : "i"));
    } catch ({ message }) {
      return { problem: `Invalid expression: ${message.split(": ").at(-1).toLowerCase()}` };
    }
  }

  runExpression(expression) {
    if (!this.worker) {
      this.worker = new Worker(this.program);
      this.worker.postMessage(this.spellings);
    }
    return new Promise((resolve) => {
      const giveUp = (problem) => {
        this.abandon();
        resolve({ problem });
      };
      const tooLong = "Stopped: this expression takes too long. Avoid nested repeats.";
      this.timer = setTimeout(giveUp, EXPRESSION_TIME_LIMIT, tooLong);
      this.worker.onerror = () => giveUp("This server forbids expressions. Open a saved copy.");
      this.worker.onmessage = ({ data: isWanted }) => {
        this.timer = clearTimeout(this.timer);
        resolve({ isWanted, isExpression: true });
      };
      this.worker.postMessage(expression);
    });
  }

  abandon() {
    this.timer = clearTimeout(this.timer);
    this.worker.terminate();
    this.worker = null;
  }
}
