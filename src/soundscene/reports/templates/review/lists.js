// The three cards under the picture: the review list, the chosen segment, and time per scene.

const doubts = (row) => (row.status === "unfamiliar" && row.label ? [element("span", "tag", "unfamiliar")] : []);

function showQueue() {
  const items = corrections.queue.map((row, at) => {
    const verdict = row.reviewed ? "✓" : row.confidence === null ? "" : percent(row.confidence);
    const item = element(
      "div",
      row.reviewed ? "reviewed" : "",
      swatch(row.label),
      element("span", "name", nameOf(row)),
      ...doubts(row),
      element("span", "figure muted", times(row)),
      element("span", "verdict", verdict),
    );
    Object.assign(item, { id: `row-${at}`, role: "option" });
    onClick(item, () => visit(row));
    return item;
  });
  $("list").replaceChildren(...items);
  const reviewed = corrections.rows.filter((row) => row.reviewed).length;
  $("progress").textContent = `${reviewed} of ${items.length} reviewed`;
  if ($("save")) $("save").disabled = !reviewed;
}

function showChosen(row) {
  const list = $("list");
  const item = list.children[corrections.queue.indexOf(row)];
  list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  item.ariaSelected = "true";
  list.setAttribute("aria-activedescendant", item.id);
  // Not scrollIntoView, which would also scroll the picture off the screen.
  const lowest = item.offsetTop + item.offsetHeight - list.clientHeight;
  list.scrollTop = clamp(list.scrollTop, lowest, item.offsetTop);

  const verdict = row.label === row.guess.label ? "confirmed" : `was ${nameOf(row.guess)}`;
  const clock = clockAt(row.start).slice(11, 19);
  const weighted = row.laeq_db !== null && `LAeq ${Math.round(row.laeq_db)} ${data.levelUnit}`;
  const facts = [times(row), clock && `at ${clock}`, row.level_db !== null && `${Math.round(row.level_db)} dBFS`, weighted];
  $("chosen").replaceChildren(swatch(row.label), element("span", "name", nameOf(row)), ...doubts(row));
  $("chosen-facts").textContent = [...facts, row.reviewed && verdict].filter(Boolean).join(" · ");
  $("clear").disabled = !row.edited;
  $("join").disabled = row === corrections.rows.at(-1);
  $("undo").disabled = !corrections.canUndo;
  showTags(row.guess.tags);

  const score = (label) => (row.guess.label && row.guess.scores[data.classes.indexOf(label)]) || 0;
  const labels = new Set([...data.palette, ...corrections.rows.flatMap((each) => each.label ?? [])]);
  choices.show([...labels].map((label) => [label, score(label)]).sort((a, b) => b[1] - a[1]), row.label);
}

function showTotals() {
  const totals = new Map();
  for (const row of corrections.rows) {
    const [name, fill] = row.status === "ok" ? [row.label, colourOf(row.label)] : [row.label ? "(unfamiliar)" : nameOf(row), `var(--${row.status})`];
    totals.set(name, { name, fill, seconds: (totals.get(name)?.seconds ?? 0) + row.end - row.start });
  }
  const scenes = [...totals.values()].sort((a, b) => b.seconds - a.seconds);
  const bars = scenes.map(({ name, fill, seconds }) =>
    element(
      "div",
      "bar",
      element("span", "name", name),
      track(seconds / scenes[0].seconds, fill),
      element("span", "figure", elapsed(Math.round(seconds))),
      element("span", "figure muted", percent(seconds / data.seconds)),
    ),
  );
  $("totals").replaceChildren(...bars);
}
