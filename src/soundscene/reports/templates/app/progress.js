// The side of the labelling screen: the scenes so far, and the spot check.

const FEWEST_TO_TRUST = 30;
let editing = null;

function amountText(seconds) {
  const [amount, unit] = seconds >= 7200 ? [seconds / 3600, "hour"] : seconds >= 120 ? [seconds / 60, "minute"] : [seconds, "second"];
  return counted(Math.round(amount), unit);
}

function showProgress(progress) {
  const { scenes, recordings, recordings_left: left, seconds } = progress;
  palette = [...progress.palette];
  const embedded = left ? `${amountText(seconds)} heard so far, ${left.toLocaleString("en")} to go…` : amountText(seconds);
  $("amount").textContent = `${counted(recordings, "recording")}, ${embedded}`;
  $("answers").textContent = counted(progress.answers, "answer");
  $("notices").replaceChildren(...progress.notices.map((text) => element("p", "notice", text)));
  $("notices").hidden = !progress.notices.length;
  $("save-model").disabled = $("spot").disabled = scenes.length < 2;
  $("undo").disabled = !progress.undoable;
  $("undo").title = progress.undoable ? `Undo ${progress.undoable}` : "";
  showSpotCheck(progress.spot_check, scenes.length);
  if (editing === null) showScenes(scenes);
}

function showScenes(scenes) {
  const widest = Math.max(...scenes.map((scene) => scene.share), 0.01);
  const legend = element("div", "scene legend", element("span", ""), element("span", "figure", "answers"), element("span", "", "share"));
  const rows = scenes.map(({ name, answers, share, sure }) => {
    // The pale part is what the model is not sure of yet.
    const colour = colourOf(name);
    const bar = track(share / widest, `linear-gradient(90deg, ${colour} ${100 * sure}%, ${colour}55 0)`);
    bar.title = `Sure of ${percent(sure)} of it`;
    const edit = Object.assign(element("button", "edit", "Edit"), { ariaLabel: `Rename, merge or remove ${name}` });
    const title = Object.assign(element("span", "name", swatch(name), name), { title: name });
    const row = element("div", "scene", title, element("span", "figure", answers), bar, element("span", "figure muted", scenes.length > 1 ? percent(share) : ""), edit);
    onClick(edit, () => openEditor(row, name, scenes));
    return row;
  });
  $("no-scenes").hidden = rows.length > 0;
  $("scenes").replaceChildren(...(rows.length ? [legend] : []), ...rows);
}

function openEditor(row, name, scenes) {
  const wasOpen = editing === name;
  $("scenes").querySelector("form")?.remove();
  editing = wasOpen ? null : name;
  if (wasOpen) return;
  const box = Object.assign(element("input", ""), { value: name, maxLength: 80, ariaLabel: "New name, or a scene to merge into" });
  box.setAttribute("list", "known");
  const submit = element("button", "primary", "Rename");
  const [remove, cancel] = ["Remove", "Cancel"].map((text) => Object.assign(element("button", "", text), { type: "button" }));
  const form = element("form", "row", box, submit, remove, cancel);
  const close = () => (form.remove(), (editing = null));
  const change = async (action, values) => {
    const reply = await call(action, { ...values, scene: name, ...context() });
    close();
    show(reply, { quietly: true });
  };
  box.addEventListener("input", () => {
    submit.textContent = scenes.some((scene) => scene.name !== name && scene.name === box.value.trim()) ? "Merge" : "Rename";
  });
  box.addEventListener("keydown", (event) => event.key === "Escape" && close());
  form.addEventListener("submit", (event) => (event.preventDefault(), act(() => change("rename", { name: box.value }))));
  onClick(remove, () => change("remove", {}));
  onClick(cancel, close);
  row.append(form);
  box.select();
}

function showSpotCheck(check, sceneCount) {
  $("accuracy").textContent = check ? percent(check.right / check.total) : "";
  $("restart-spot").hidden = !check;
  $("spot").replaceChildren(mode === "spot" ? "Back to questions" : check ? "Check more" : "Start a spot check", element("kbd", "", "C"));
  const few = check?.total < FEWEST_TO_TRUST ? ` Check ${FEWEST_TO_TRUST} or more to narrow that.` : "";
  $("interval").textContent = check
    ? `${check.right} of ${check.total} random stretches were right. The accuracy is ${percent(check.interval[0])} to ${percent(check.interval[1])} (95% interval).${few}`
    : `The questions are the hardest stretches, so they do not tell how good the model is. Random ones do${sceneCount < 2 ? ", once there are two scenes" : ""}.`;
}
