// What the buttons and the keys do to a timeline.

const SEEK_SECONDS = 1;
const GLANCE_MS = 400;
let selectedAt = 0;

const player = new Player((seconds) => {
  const until = viewer.from + viewer.span;
  if (viewer.position <= until && seconds > until && seconds < until + 1) viewer.show(seconds);
  viewer.position = seconds;
  $("position").textContent = `${elapsed(seconds)} / ${elapsed(Math.round(data.seconds))}`;
  // Keys edit what is heard, but a name that is being typed keeps its segment.
  const row = spanAt(corrections.rows, seconds + 0.0005);
  if (row !== viewer.selected && !busy && document.activeElement !== $("new-label") && !$("new-label").value) select(row);
  viewer.redraw();
});
const choices = new Choices(relabel);

function select(row) {
  if (row.start !== viewer.selected?.start) selectedAt = performance.now();
  viewer.selected = row;
  showChosen(row);
  viewer.redraw();
}

// The cursor stays where it was put, however far the sound plays on.
function point(seconds, { until, aloud = true } = {}) {
  viewer.cursor = seconds = clamp(seconds, 0, data.seconds - 0.01);
  select(spanAt(corrections.rows, seconds));
  if (aloud) player.play(seconds, until);
  else player.seek(seconds);
}

function visit(row, aloud = true) {
  viewer.reveal(row);
  $("pointed").replaceChildren();
  if (!aloud) audio.pause();
  point(row.start, { until: row.end, aloud });
}

const neighbour = (by, rows = corrections.rows) => rows[rows.indexOf(viewer.selected) + by];

// After any change to the corrections, whose rows are then new objects.
function refresh(message, at = viewer.selected.start) {
  showQueue();
  showTotals();
  select(spanAt(corrections.rows, at));
  say(message);
}

async function relabel(label) {
  const row = viewer.selected;
  await corrections.mark(row, label);
  refresh(`${times(row)} ${label === row.label ? "is confirmed as" : "is now"} ${nameOf({ label, status: "silent" })}.`, row.start);
  // Playing on would take the selection along, and the next Enter with it.
  if (!audio.paused && viewer.position < row.end) player.stopAt(row.end);
}

async function confirm() {
  const row = viewer.selected;
  if (choices.typed !== null) {
    await choices.withTyped(relabel);
  } else if (row.label === null && row.status !== "silent") {
    throw new Refusal("This segment has no label yet. Choose one, or type a name.");
  } else if (!row.reviewed) {
    const isHeard = soundless || row.status === "silent" || player.hasPlayed(row);
    if (!isHeard && audio.paused) visit(row);
    if (!isHeard || performance.now() - selectedAt < GLANCE_MS) return say(`Listen to ${times(row)} first, and then confirm it.`);
    await relabel(row.label);
  }
  const { queue } = corrections;
  const at = queue.indexOf(viewer.selected);
  const next = [...queue.slice(at), ...queue.slice(0, at)].find((each) => !each.reviewed);
  if (next) visit(next);
  else say(`${$("done").textContent.replace(/ All is reviewed.*/, "")} All is reviewed${data.api ? "." : ": save the corrections."}`);
}

// The cursor's time, if it leaves a segment of some length on either side.
function cutBetween(start, end, at = viewer.cursor) {
  at = Math.round(10 * at) / 10;
  if (Math.min(at - start, end - at) >= SHORTEST_SECONDS - 1e-6) return at;
  throw new Refusal(`First click where the scene changes, ${SHORTEST_SECONDS} s or more inside ${times({ start, end })}.`);
}

async function split() {
  const row = spanAt(corrections.rows, viewer.cursor);
  const at = cutBetween(row.start, row.end);
  await corrections.split(row, at);
  refresh(`Split at ${elapsed(at)}.`, at);
  point(at, { until: row.end, aloud: !audio.paused });
}

async function join() {
  const [row, next] = [viewer.selected, neighbour(1)];
  await corrections.join(row, next);
  refresh(`Joined ${times({ start: row.start, end: next.end })}.`, row.start);
}

async function moveBoundary(before, after, to) {
  const [isBefore, at] = [viewer.selected === before, cutBetween(before.start, after.end, to)];
  await corrections.moveBoundary(before, after, at);
  audio.pause();
  refresh(`Moved the boundary from ${elapsed(after.start)} to ${elapsed(at)}.`, isBefore ? before.start : at);
}

function moveNearestBoundary() {
  const inner = corrections.rows.slice(1);
  if (!inner.length) throw new Refusal("There is no boundary to move. Split the segment first.");
  const distance = (row) => Math.abs(row.start - viewer.cursor);
  const at = inner.reduce((best, row, index) => (distance(row) < distance(inner[best]) ? index : best), 0);
  return moveBoundary(corrections.rows[at], inner[at], viewer.cursor);
}

async function clear() {
  await corrections.clear(viewer.selected);
  refresh("Back to what the model said.");
}

async function undo() {
  const at = await corrections.undo();
  refresh("Undone.", at);
  visit(viewer.selected, false);
}

function togglePlaying() {
  if (!audio.paused) return audio.pause();
  // At the end of a segment that was played by itself, play that again.
  const { start, end } = viewer.selected;
  if (end - viewer.position < 0.1) player.play(start, end);
  else player.play(viewer.position);
}

button("play", togglePlaying, [" "]);
button("confirm", confirm, ["enter"]);
button("split", split, ["s"]);
button("join", join, ["j"]);
button("move", moveNearestBoundary, ["m"]);
button("clear", clear, ["x"]);
button("undo", undo, ["z", "ctrl+z"]);
const repeats = { repeats: true };
button("zoom-in", () => viewer.zoom(2), ["+", "="], repeats);
button("zoom-out", () => viewer.zoom(0.5), ["-"], repeats);
button("zoom-all", () => viewer.show(0, data.seconds), ["0"]);
for (const [name, by, inTime] of [["down", 1], ["up", -1], ["right", 1, true], ["left", -1, true]]) {
  key(`arrow${name}`, () => visit(neighbour(by, inTime ? corrections.rows : corrections.queue) ?? viewer.selected), repeats);
}
for (const [names, by] of [[[".", "shift+arrowright"], 1], [[",", "shift+arrowleft"], -1], [[">"], 10], [["<"], -10]]) {
  for (const name of names) {
    key(name, () => {
      point(viewer.position + by * SEEK_SECONDS, { aloud: !audio.paused });
      viewer.reveal({ start: viewer.cursor, end: data.seconds + viewer.span });
    }, repeats);
  }
}

// The same recording may be open in another tab.
const reload = () => act(async () => (await corrections.load(), refresh($("done").textContent)));
corrections.onOutdated = () => refresh("");
addEventListener("storage", ({ key: changed }) => changed === corrections.store.key && reload());
document.addEventListener("visibilitychange", () => document.hidden || reload());
new ResizeObserver(() => viewer.redraw()).observe($("view"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => viewer.redraw());
$("picture").addEventListener("load", () => viewer.redraw());

function openLinked() {
  const linked = /^#t=([\d.]+)$/.exec(location.hash);
  if (!linked) return false;
  point(Number(linked[1]) + 0.001);
  viewer.reveal(viewer.selected);
  return true;
}

addEventListener("hashchange", openLinked);
refresh("", 0);
act(async () => {
  await corrections.load();
  refresh("", 0);
  if (!openLinked()) point((corrections.queue.find((row) => !row.reviewed) ?? corrections.queue[0]).start, { aloud: false });
});
