// How scenes, tags and times are shown. Users' text is only ever a text node.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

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
  return `${hours || data.seconds >= 3600 ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

const times = ({ start, end }) => `${elapsed(start)}–${elapsed(end)}`;

// Scenes in the order in which they get their colours.
let palette = [...data.palette];

function colourOf(label) {
  if (!palette.includes(label)) palette.push(label);
  return data.colours[palette.indexOf(label) % data.colours.length];
}

const nameOf = ({ label, status }) => label ?? (status === "silent" ? "(silent)" : "(no label)");

function swatch(label) {
  const node = element("i", "swatch");
  node.style.background = label === null ? "var(--silent)" : colourOf(label);
  return node;
}

function track(share, fill) {
  const length = element("i", "");
  length.style.width = `${100 * share}%`;
  length.style.background = fill;
  return element("span", "track", length);
}

function showTags(tags) {
  const chips = tags.map(([name, score]) => element("span", "chip", name, element("span", "muted", percent(score))));
  $("tags").replaceChildren(...(chips.length ? [element("span", "muted", "Heard")] : []), ...chips);
}
