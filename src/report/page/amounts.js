const formatCount = (count) => Math.round(count).toLocaleString("en");
const signed = (value, format) => (value < 0 ? "−" : "+") + format(Math.abs(value));

function formatShare(part, whole) {
  const text = `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
  return part > 0 && text === "0.00%" ? "<0.01%" : text;
}

function formatTime(nanoseconds) {
  const [scale, unit] = nanoseconds >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
  return `${(nanoseconds / scale).toFixed(2)} ${unit}`;
}

function formatBytes(bytes) {
  const [scale, unit] = bytes >= 1e9 ? [1e9, "GB"] : [1e6, "MB"];
  return `${Number((bytes / scale).toPrecision(3))} ${unit}`;
}

// For the amounts of a comparison; a difference of shares is in points.
function amountFormat(unit, isDifference) {
  if (unit === "percent") return (value) => value.toFixed(2) + (isDifference ? "" : "%");
  return unit === "nanoseconds" ? formatTime : formatCount;
}

// How weights, one for each side, are written: `brief` for tables and `inFull` elsewhere.
function amountsOf({ diff, nodeUnit, weighsTime }, { whole }) {
  if (!diff) {
    const brief = ([weight]) => formatShare(weight, whole[0]);
    const format = weighsTime ? formatTime : formatCount;
    return { brief, inFull: (weights) => `${brief(weights)} (${format(weights[0])})` };
  }
  const [amount, difference] = [amountFormat(diff.unit, false), amountFormat(diff.unit, true)];
  const brief = (weights) => weights.map((weight) => amount(weight * nodeUnit)).join(" → ");
  const change = ([base, now]) => signed((now - base) * nodeUnit, difference);
  return { brief, inFull: (weights) => `${brief(weights)} (${change(weights)})` };
}
