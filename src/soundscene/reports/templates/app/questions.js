// The stretch that is being asked about, and the answer to it.

const GLANCE_MS = 350;
const POLL_MS = 1500;
const REASONS = {
  questions: "the stretch that would teach the model most",
  found: "from the search below",
  spot: "drawn at random; the model's guess is hidden",
};
let [mode, question, askedAt] = ["questions", null, 0];

const addressOf = (kind, { digest, start, end }) => address(`${kind}/${digest}`, { start, end });
const context = () => ({ mode, current: question, found });
const choices = new Choices((scene) => answer("answer", { scene }));
const player = new Player((seconds) => {
  $("playhead").style.left = `${(100 * seconds) / (question.end - question.start)}%`;
});

function showTitle() {
  const [count, usual] = [ticked().length, mode === "spot" ? "Spot check: what is this?" : "What is this?"];
  $("ask").textContent = count > 1 ? `What are the ${count} ticked stretches?` : count ? "What is the ticked stretch?" : usual;
}

function ask(next, { quietly = false } = {}) {
  const isNew = next && !isSame(next, question);
  question = next;
  $("question").hidden = !next;
  $("waiting").hidden = Boolean(next);
  showFound();
  if (!next) return audio.pause();
  $("why").textContent = REASONS[mode];
  Object.assign($("file"), { textContent: next.name, href: `${address(`recording/${next.digest}`)}#t=${next.start}` });
  $("when").textContent = [times(next), next.clock, `${Math.round(next.level_db)} dBFS`].filter(Boolean).join(" · ");
  showTags(next.tags);
  choices.show(next.scores, mode !== "spot" && next.scores[0]?.[1] > 0 ? next.scores[0][0] : null);
  if (isNew) {
    $("picture").src = addressOf("picture", next);
    audio.src = addressOf("sound", next);
    askedAt = performance.now();
  }
  if (isNew || !quietly) player.play(0);
}

let pollTimer;

function show(reply, options = {}) {
  const { progress } = reply;
  showProgress(progress);
  if (reply.message) say(reply.message);
  if (mode === "found") {
    // What is left of the search, with the names as they are now.
    const next = reply.found?.find((each) => isSame(each, options.next ?? question)) ?? reply.found?.[0];
    found = reply.found ?? [];
    if (next) ask(next, options);
    else mode = "questions";
  }
  if (mode !== "found") ask(reply.question, options);
  if (!question) {
    const [title, text] = progress.recordings_left
      ? ["Listening to the recordings…", "The next question comes in a moment."]
      : progress.seconds
        ? ["Every stretch has an answer.", "Save the model, or look at the report."]
        : ["There is nothing to label.", "None of the recordings can be heard."];
    $("waiting").replaceChildren(element("h2", "", title), element("p", "muted", text));
  }
  keepUp(progress);
}

// While recordings are being embedded. It never changes the question under the listener.
function keepUp({ recordings_left: left }) {
  clearTimeout(pollTimer);
  if (!left) return;
  pollTimer = setTimeout(async () => {
    try {
      const reply = await call(question ? "progress" : "next", { mode });
      if (!question && !busy) return show(reply);
      if (!busy) showProgress(reply.progress);
      keepUp(reply.progress);
    } catch (error) {
      say(error.message, { fault: true });
    }
  }, question ? POLL_MS : POLL_MS / 4);
}

async function answer(action, values = {}) {
  if (!question) return;
  const several = ticked();
  if (!several.length && performance.now() - askedAt < GLANCE_MS) throw new Refusal("That was too quick to have heard it. Listen, and then answer.");
  const stretches = several.length ? several : [question];
  const rest = found.filter((each) => !stretches.some((stretch) => isSame(stretch, each)));
  const next = found.slice(found.findIndex((each) => isSame(each, question))).find((each) => rest.includes(each));
  show(await call(action, { ...values, mode, stretches, found: rest }), { next });
}

async function enter(next) {
  const reply = await call("next", { mode: next });
  [mode, found] = [next, []];
  say("");
  show(reply);
}

// Back to the stretch that was answered, so that the next key corrects it.
async function undo() {
  const reply = await call("undo", context());
  [mode, found] = [reply.mode === "spot" ? "spot" : "questions", []];
  show(reply, { quietly: true });
}

async function saveModel() {
  say("Saving the model…");
  say((await call("save_model")).message);
}

button("play", () => (audio.paused ? player.play(audio.ended ? 0 : audio.currentTime) : audio.pause()), [" "]);
button("skip", () => answer("skip"), ["x"]);
button("undo", undo, ["z", "ctrl+z"]);
button("spot", () => enter(mode === "spot" ? "questions" : "spot"), ["c"]);
button("restart-spot", async () => show(await call("restart_spot_check", context()), { quietly: true }));
button("save-model", saveModel);
key("enter", () => {
  const likeliest = $("labels").querySelector("[aria-pressed=true] .name")?.textContent;
  if (choices.typed !== null) return choices.withTyped(choices.choose);
  return likeliest && choices.choose(likeliest);
});
$("stretch").addEventListener("click", ({ clientX, currentTarget }) => {
  const { left, width } = currentTarget.getBoundingClientRect();
  player.play(((clientX - left) / width) * (question.end - question.start));
});
audio.addEventListener("error", () => say(`${question.name} cannot be played: the file is gone, or the app has stopped.`, { fault: true }));
act(() => enter("questions"));
