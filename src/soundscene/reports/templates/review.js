// What the mouse and the keys do.

const DRAG_PIXELS = 4;

function select(row) {
  viewer.selected = row;
  showChosen(row, relabel);
  viewer.redraw();
}

function visit(row, aloud = true) {
  select(row);
  viewer.reveal(row);
  $("pointed").replaceChildren();
  if (aloud) play(row.start, row.end);
  else seek(row.start);
}

function step(rows, by) {
  visit(rows[clamp(rows.indexOf(viewer.selected) + by, 0, rows.length - 1)]);
}

// After any change to the corrections, whose rows are then new objects.
function refresh(message, at = viewer.selected.start) {
  showQueue(visit);
  showTotals();
  select(spanAt(corrections.rows, at));
  $("done").textContent = message;
}

function relabel(label) {
  const row = viewer.selected;
  corrections.mark(row, label);
  refresh(`${times(row)} ${label === row.label ? "is confirmed as" : "is now"} ${nameOf({ label })}.`);
  const { queue } = corrections;
  const at = queue.indexOf(viewer.selected);
  const next = [...queue.slice(at), ...queue.slice(0, at)].find((each) => !each.reviewed);
  if (next) visit(next, !audio.paused);
  else $("done").append(" All is reviewed: save the corrections.");
}

function split() {
  const at = Math.round(viewer.position / SHORTEST_SECONDS) * SHORTEST_SECONDS;
  const row = spanAt(corrections.rows, at);
  if (Math.min(at - row.start, row.end - at) < SHORTEST_SECONDS) {
    $("done").textContent = "First click in the picture, where the scene changes.";
    return;
  }
  corrections.split(row, at);
  refresh(`Split at ${elapsed(at)}.`, at);
}

function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([corrections.csv()], { type: "text/csv" }));
  link.download = `${data.stem}.reviewed.csv`;
  link.click();
  $("done").textContent = `Saved as ${link.download}. Give it to soundscene train, with your other data.`;
}

const BUTTONS = {
  play: [togglePlaying, " "],
  confirm: [() => relabel(viewer.selected.label), "enter"],
  split: [split, "s"],
  clear: [() => (corrections.clear(viewer.selected), refresh("Cleared.")), "x"],
  undo: [() => (corrections.undo(), refresh("Undone.")), "z"],
  "zoom-in": [() => viewer.zoom(2), "+", "="],
  "zoom-out": [() => viewer.zoom(0.5), "-"],
  "zoom-all": [() => viewer.show(0, data.seconds), "0"],
  save: [save],
};
const KEYS = new Map([
  ["arrowdown", () => step(corrections.queue, 1)],
  ["arrowup", () => step(corrections.queue, -1)],
  ["arrowright", () => step(corrections.rows, 1)],
  ["arrowleft", () => step(corrections.rows, -1)],
  ["l", () => $("new-label").focus()],
]);
for (const [id, [act, ...keys]] of Object.entries(BUTTONS)) {
  $(id).addEventListener("click", act);
  for (const key of keys) KEYS.set(key, () => $(id).click());
}
for (let at = 0; at < NUMBER_KEYS; at++) {
  KEYS.set(`${at + 1}`, () => $("labels").children[at]?.click());
}

function actionFor({ key, target, ctrlKey, metaKey, altKey }) {
  const name = key?.toLowerCase();
  if (ctrlKey || metaKey) return name === "s" ? save : null;
  if (target.matches("input")) return name === "escape" ? () => target.blur() : null;
  if (altKey || (target.matches("button, a") && [" ", "enter"].includes(name))) return null;
  return KEYS.get(name);
}

addEventListener("keydown", (event) => {
  const act = actionFor(event);
  if (!act) return;
  event.preventDefault();
  // A held key must not confirm rows that nobody has heard.
  if (!event.repeat || event.key.startsWith("Arrow")) act();
});

// A button that kept the focus after a click would take the next Enter or Space for itself.
addEventListener("click", ({ detail, target }) => detail && target.closest("button")?.blur());

$("new").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = (label) => label.normalize().toLowerCase().replace(/\s/g, "");
  const typed = $("new-label").value.trim();
  $("new-label").value = "";
  $("new-label").blur();
  if (typed) relabel(labelsInUse().find((label) => key(label) === key(typed)) ?? typed);
});

const shareAcross = ({ offsetX, target }) => clamp(offsetX / target.clientWidth, 0, 1);
const timeAt = (event) => viewer.from + shareAcross(event) * viewer.span;
let press = null;

$("view").addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  press = { x: event.clientX, from: viewer.from, dragged: false };
  event.target.setPointerCapture(event.pointerId);
});
$("view").addEventListener("pointermove", (event) => {
  const moved = press ? event.clientX - press.x : 0;
  if (Math.abs(moved) > DRAG_PIXELS) press.dragged = true;
  if (press?.dragged) viewer.show(press.from - (moved / event.target.clientWidth) * viewer.span);
  const time = timeAt(event);
  const clock = clockAt(time).slice(0, 19).replace("T", " ");
  const facts = [elapsed(time), clock, nameOf(spanAt(corrections.rows, time))];
  $("pointed").textContent = facts.filter(Boolean).join(" · ");
});
$("view").addEventListener("pointerup", (event) => {
  if (press && !press.dragged) {
    select(spanAt(corrections.rows, timeAt(event)));
    play(timeAt(event));
  }
});
$("view").addEventListener("lostpointercapture", () => (press = null));
$("view").addEventListener("pointerleave", () => $("pointed").replaceChildren());
$("view").addEventListener("wheel", (event) => {
  const zooms = event.ctrlKey || event.metaKey;
  if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
  event.preventDefault();
  if (zooms) viewer.zoom(2 ** (-clamp(event.deltaY, -50, 50) / 100), timeAt(event));
  else viewer.show(viewer.from + (event.deltaX / event.target.clientWidth) * viewer.span);
});
for (const name of ["pointerdown", "pointermove"]) {
  $("overview").addEventListener(name, (event) => {
    if (event.buttons) viewer.show(shareAcross(event) * data.seconds - viewer.span / 2);
  });
}

// The same recording may be open in another tab.
addEventListener("storage", ({ key }) => {
  if (key !== STORAGE_KEY) return;
  corrections.load();
  refresh("");
});
new ResizeObserver(() => viewer.redraw()).observe($("view"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => viewer.redraw());
$("picture").addEventListener("load", () => viewer.redraw());

const linked = /^#t=([\d.]+)$/.exec(location.hash);
const unreviewed = corrections.queue.find((row) => !row.reviewed) ?? corrections.queue[0];
refresh("", linked ? Number(linked[1]) : unreviewed.start);
if (linked) viewer.reveal(viewer.selected);
seek(viewer.selected.start);
