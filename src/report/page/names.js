const TEMPLATE_ARGUMENTS = /(?<=\w)(?<!operator)<[^<>]*>/g;
// Innermost parentheses that follow a name or lie in others: not `operator()` or Go's `.(*T)`.
const PARAMETERS = /(?=\()(?<=[^\s.:]|\([^()]*)(?<!\boperator)\([^()]*\)/g;
const OUTER_SCOPE = /^(?:[^<(]|\([^()]*\))+?::(?=.)/;
const UNNAMED_OFFSET = /\+0x[0-9a-f]+\]$/;

function withoutAll(text, innermost) {
  for (let before; before !== text;) {
    before = text;
    text = text.replace(innermost, "");
  }
  return text;
}

// The end of a qualified name says most, so template arguments go first, then parameters, and then
// outer scopes. Unnamed functions of one file differ only in their offsets.
function shorten(name, room) {
  let short = name;
  for (const part of [TEMPLATE_ARGUMENTS, PARAMETERS])
    if (short.length > room) short = withoutAll(short, part);
  while (short.length > room && OUTER_SCOPE.test(short)) short = short.replace(OUTER_SCOPE, "");
  if (short.length <= room) return short;
  const offset = UNNAMED_OFFSET.exec(short)?.[0];
  const tail = offset?.length + 4 < room ? offset : "";
  return `${short.slice(0, room - 1 - tail.length)}…${tail}`;
}
