// The model's results, and how scenes and times are shown. Users' text is only ever a text node.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const percent = (share) => `${Math.round(100 * share)}%`;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// The last of some spans, in order of time, that has begun by then.
function spanAt(spans, seconds) {
  let [low, high] = [0, spans.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (spans[middle].start <= seconds) low = middle;
    else high = middle - 1;
  }
  return spans[low];
}

function elapsed(seconds) {
  const whole = Math.floor(seconds + 1e-6);
  const two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${data.seconds >= 3600 ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

// ISO 8601 in the recording's zone, not the browser's. Empty where the start is unknown.
function clockAt(seconds) {
  const { clock, start } = spanAt(data.segments, seconds);
  if (!clock) return "";
  const wall = Date.parse(`${clock.slice(0, 23)}Z`) + Math.round(1000 * (seconds - start));
  return new Date(wall).toISOString().slice(0, 23) + clock.slice(23);
}

const knownLabels = [...data.classes];

function colourOf(label) {
  if (!knownLabels.includes(label)) knownLabels.push(label);
  return data.colours[knownLabels.indexOf(label) % data.colours.length];
}

const nameOf = (row) => row.label ?? "(silent)";
const fillOf = (label) => (label === null ? "var(--silent)" : colourOf(label));

function swatch(label) {
  const node = element("i", "swatch");
  node.style.background = fillOf(label);
  return node;
}
