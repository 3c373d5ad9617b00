// Stretches that a search found: each can be heard and answered, or several ticked and answered at once.

let found = [];
const ticked = () => found.filter((stretch) => stretch.ticked);
const isSame = (a, b) => a.digest === b?.digest && a.start === b.start;

function showFound() {
  $("found").hidden = !found.length;
  const tiles = found.map((stretch) => {
    const picture = Object.assign(element("img", ""), { src: addressOf("picture", stretch), alt: "" });
    const [likeliest] = stretch.scores[0] ?? [];
    const said = likeliest ? [swatch(likeliest), `${likeliest}?`] : [stretch.tags[0]?.[0] ?? ""];
    const open = element("button", "", picture, element("span", "name", ...said), element("span", "name muted", `${elapsed(stretch.start)} ${stretch.name}`));
    Object.assign(open, { ariaCurrent: isSame(stretch, question), title: stretch.name });
    onClick(open, () => ask(stretch));
    const tick = Object.assign(element("input", ""), { type: "checkbox", checked: Boolean(stretch.ticked), ariaLabel: `Tick ${stretch.name} ${times(stretch)}` });
    tick.addEventListener("change", () => ((stretch.ticked = tick.checked), showTitle()));
    return element("div", "tile", open, tick);
  });
  $("tiles").replaceChildren(...tiles);
  showTitle();
}

async function search(action, title) {
  const reply = await call(action, { stretches: [question] });
  if (!reply.found.length) throw new Refusal("Every stretch has an answer already.");
  [found, mode] = [reply.found, "found"];
  $("found-title").textContent = title;
  say("Answer one at a time, or tick several and answer once.");
  showProgress(reply.progress);
  ask(found[0]);
}

function tick(stretches) {
  const all = stretches.every((stretch) => stretch.ticked);
  for (const stretch of stretches) stretch.ticked = !all;
  showFound();
}

button("similar", () => search("similar", "More like this"), ["m"]);
button("unlike", () => search("unlike", "Unlike anything labelled"), ["u"]);
button("tick-all", () => tick(found), ["a"]);
button("close-found", () => enter("questions"), ["escape"]);
key("t", () => tick(found.filter((stretch) => isSame(stretch, question))));
for (const [name, by] of [["arrowright", 1], ["arrowleft", -1]]) {
  key(name, () => found.length && ask(found.at((found.findIndex((each) => isSame(each, question)) + by) % found.length)));
}
