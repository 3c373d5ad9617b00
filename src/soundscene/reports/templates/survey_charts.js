// What a click or a key does on the scenes, the charts and the list of recordings.

const FILES_AT_FIRST = 8;
const siteOf = (node) => Number(node.closest("[data-site]")?.dataset.site ?? NaN);

// With a scene, the calendars show its share of each hour; with null, the commonest scene.
function showScene(scene) {
  for (const button of document.querySelectorAll("[data-scene]")) {
    button.ariaPressed = String(Number(button.dataset.scene) === scene);
  }
  if (!$("calendar")) return;
  $("calendar").className = scene === null ? "part" : `part of-scene s${scene}`;
  $("calendar-shows").textContent =
    scene === null ? "The commonest scene in each hour." : `How much of each hour’s recorded time was ${data.scenes[scene]}.`;
  if (scene === null) return;
  const [all, own] = [{}, {}];
  for (const stretch of stretches) {
    const key = [stretch.site, stretch.day, stretch.hour];
    all[key] = (all[key] ?? 0) + stretch.seconds;
    own[key] = (own[key] ?? 0) + stretch.seconds * (stretch.scene === scene);
  }
  for (const cell of $("calendar").querySelectorAll("[data-hour]")) {
    const key = [siteOf(cell), dayNumber(cell.parentElement.dataset.day), cell.dataset.hour];
    // A few seconds in an hour must still be seen.
    cell.style.setProperty("--k", own[key] && Math.max(own[key] / all[key], 0.1));
  }
}

const chosenScene = () => Number(document.querySelector('[data-scene][aria-pressed="true"]')?.dataset.scene ?? NaN);

function chooseScene(button) {
  const [scene, site] = [Number(button.dataset.scene), siteOf(button)];
  if (button === opener && scene === chosenScene()) return closeFinder();
  showScene(scene);
  const found = stretches.filter((s) => s.scene === scene && (isNaN(site) || s.site === site));
  find(button, data.scenes[scene] + (isNaN(site) ? "" : ` at ${data.sites[site]}`), found);
}

function chooseHour(cell) {
  const [site, hour, { day, weekend }] = [siteOf(cell), Number(cell.dataset.hour), cell.parentElement.dataset];
  const isThen = (s) => (day ? s.day === dayNumber(day) : !weekend || s.weekend === Number(weekend));
  const found = stretches.filter((s) => s.site === site && s.hour === hour && isThen(s));
  const days = day ? clockText(found[0].time).split(",")[0] : (["weekdays", "weekends"][weekend] ?? "all days");
  // What is heard is what the cell shows: its loudest stretch, or the longest of its scene.
  const best = (some, size) => some.reduce((one, other) => (size(other) > size(one) ? other : one));
  const of = (scene) => found.filter((s) => s.scene === scene);
  const scene = of(chosenScene()).length ? chosenScene() : best([...data.scenes.keys()], (n) => totalSeconds(of(n)));
  const ofLevels = cell.closest("#levels, #level-calendar");
  const first = ofLevels ? best(found, (s) => s.laeq ?? -Infinity) : best(of(scene), (s) => s.seconds);
  makeTabStop(cell);
  find(cell, `${data.sites[site]}, ${days}, ${two(hour)}:00 to ${two(hour + 1)}:00`, found, first);
}

// Tab stops once in each chart, and the arrow keys move inside it.
function makeTabStop(cell) {
  for (const other of cell.closest(".chart").querySelectorAll('[tabindex="0"]')) other.tabIndex = -1;
  cell.tabIndex = 0;
}

function neighbour(cell, key) {
  const cellsOf = (row) => [...row.querySelectorAll("[data-hour]")];
  const cells = cellsOf(cell.parentElement);
  const along = { ArrowLeft: cells.indexOf(cell) - 1, ArrowRight: cells.indexOf(cell) + 1, Home: 0, End: cells.length - 1 };
  if (key in along) return cells[along[key]] ?? cell;
  const side = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[key];
  if (!side) return null;
  let row = cell.parentElement[side];
  while (row && !cellsOf(row).length) row = row[side];
  const distance = (other) => Math.abs(other.dataset.hour - cell.dataset.hour);
  return row ? cellsOf(row).sort((a, b) => distance(a) - distance(b))[0] : cell;
}

// `usualGap` is that of a recorder's duty cycle, which is not worth a line.
function fileRow(file, usualGap) {
  const parts = file.stretches.map(({ scene, seconds }) => {
    const part = element("i", `s${scene}`);
    part.style.flex = 1000 * seconds;
    return part;
  });
  const strip = element("button", "blend", ...parts);
  strip.ariaLabel = `The stretches of ${file.name}`;
  strip.addEventListener("click", () => find(strip, file.name, file.stretches, file.stretches[0]));
  const short = file.name.split("/").pop();
  const name = file.page ? link("name", short, file.page) : element("span", "name", short);
  name.title = file.name;
  const { time } = file.stretches[0];
  return element(
    "div",
    "file",
    ...(file.gap > 1.1 * usualGap ? [element("span", "gap", `after a gap of ${duration(file.gap)}`)] : []),
    name,
    element("span", "muted", time ? clockText(time) : "no clock time"),
    element("span", "figure muted", duration(file.seconds)),
    strip,
  );
}

for (const chart of document.querySelectorAll(".chart")) {
  chart.querySelector("[data-hour]")?.setAttribute("tabindex", "0");
  chart.addEventListener("keydown", (event) => {
    const next = event.target.matches("[data-hour]") && neighbour(event.target, event.key);
    if (!next) return;
    event.preventDefault();
    makeTabStop(next);
    next.focus();
  });
  chart.addEventListener("pointerover", ({ target }) => {
    const cell = target.closest("[data-hour]");
    if (cell) cell.title = cell.ariaLabel;
  });
}
addEventListener("click", ({ target }) => {
  const button = target.closest("[data-scene], [data-hour]");
  if (button) ("scene" in button.dataset ? chooseScene : chooseHour)(button);
});
for (const list of document.querySelectorAll(".files")) {
  const site = siteOf(list);
  const files = data.files.filter((file) => file.site === site);
  const gaps = files.map(({ gap }) => gap ?? 0).sort((a, b) => a - b);
  const usualGap = gaps.length > FILES_AT_FIRST ? gaps[gaps.length >> 1] : 0;
  showInParts(list, files, (file) => fileRow(file, usualGap), FILES_AT_FIRST);
}
