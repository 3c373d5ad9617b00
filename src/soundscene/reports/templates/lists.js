// The three cards under the picture: the review list, the chosen segment, and time per scene.

const NUMBER_KEYS = 9;
const times = (row) => `${elapsed(row.start)}–${elapsed(row.end)}`;
const doubts = (row) => (row.status === "unfamiliar" ? [element("span", "tag", "unfamiliar")] : []);

function showQueue(choose) {
  const items = corrections.queue.map((row) => {
    const verdict = row.reviewed ? "✓" : row.confidence === null ? "" : percent(row.confidence);
    const item = element(
      "button",
      row.reviewed ? "reviewed" : "",
      swatch(row.label),
      element("span", "name", nameOf(row)),
      ...doubts(row),
      element("span", "figure muted", times(row)),
      element("span", "verdict", verdict),
    );
    item.addEventListener("click", () => choose(row));
    return item;
  });
  $("list").replaceChildren(...items);
  const reviewed = corrections.rows.filter((row) => row.reviewed).length;
  $("progress").textContent = `${reviewed} of ${items.length} reviewed`;
}

function showChosen(row, relabel) {
  const list = $("list");
  const item = list.children[corrections.queue.indexOf(row)];
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  item.ariaCurrent = "true";
  // Not scrollIntoView, which would also scroll the picture off the screen.
  const lowest = item.offsetTop + item.offsetHeight - list.clientHeight;
  list.scrollTop = clamp(list.scrollTop, lowest, item.offsetTop);

  const verdict = row.label === row.heard.label ? "confirmed" : `was ${nameOf(row.heard)}`;
  const clock = clockAt(row.start).slice(11, 19);
  const facts = [times(row), clock && `at ${clock}`, `${Math.round(row.heard.level_db)} dBFS`];
  $("chosen").replaceChildren(swatch(row.label), element("span", "name", nameOf(row)), ...doubts(row));
  $("chosen-facts").textContent = [...facts, row.reviewed && verdict].filter(Boolean).join(" · ");
  $("clear").disabled = !row.reviewed;
  $("undo").disabled = !corrections.canUndo;

  const score = (label) => (row.heard.label && row.heard.scores[data.classes.indexOf(label)]) || 0;
  const labels = labelsInUse().sort((a, b) => score(b) - score(a));
  const choices = labels.map((label, at) => {
    const choice = element("button", "", swatch(label), element("span", "name", label));
    if (score(label) >= 0.05) choice.append(element("span", "muted", percent(score(label))));
    if (at < NUMBER_KEYS) choice.append(element("kbd", "", at + 1));
    choice.ariaPressed = label === row.label;
    choice.addEventListener("click", () => relabel(label));
    return choice;
  });
  $("labels").replaceChildren(...choices);
  $("known").replaceChildren(...labels.map((label) => new Option(label, label)));
}

function labelsInUse() {
  return [...new Set([...data.classes, ...corrections.rows.flatMap((row) => row.label ?? [])])];
}

function showTotals() {
  const totals = new Map();
  for (const row of corrections.rows) {
    const [name, fill] =
      row.status === "ok" ? [row.label, colourOf(row.label)] : [`(${row.status})`, `var(--${row.status})`];
    totals.set(name, { name, fill, seconds: (totals.get(name)?.seconds ?? 0) + row.end - row.start });
  }
  const scenes = [...totals.values()].sort((a, b) => b.seconds - a.seconds);
  const bars = scenes.map(({ name, fill, seconds }) => {
    const length = element("i", "");
    length.style.width = `${(100 * seconds) / scenes[0].seconds}%`;
    length.style.background = fill;
    return element(
      "div",
      "bar",
      element("span", "name", name),
      element("span", "track", length),
      element("span", "figure", elapsed(Math.round(seconds))),
      element("span", "figure muted", percent(seconds / data.seconds)),
    );
  });
  $("totals").replaceChildren(...bars);
}
