import { listen } from "./microphone.js";

const element = (id) => document.getElementById(id);
const [button, progress] = [element("microphone"), element("progress")];
const LISTEN = button.textContent;
const NARROW = "Its sample rate is lower than the model was trained on. Record at 16 kHz or more.";
let model;
let job = new AbortController();

function say(message, { failed = false } = {}) {
  element("message").textContent = message;
  element("message").classList.toggle("failed", failed);
}

function show(prediction, message, options) {
  const { status, narrow, scores = [] } = prediction ?? {};
  say(narrow ? `${message}. ${NARROW}` : message, options);
  const label = scores[0]?.[0];
  const headings = { ok: label, unfamiliar: `Unfamiliar, nearest to ${label}`, silent: "Silence" };
  element("scene").textContent = headings[status] ?? "";
  element("scores").replaceChildren(...scores.map(row));
}

function row([name, score]) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const line = make("tr");
  line.append(make("th", { scope: "row", textContent: name }));
  line.insertCell().append(make("meter", { value: score, ariaLabel: name }));
  line.insertCell().textContent = `${(100 * score).toFixed(1)}%`;
  return line;
}

// A chooser names only the file that is in use, whether that was chosen or dropped.
function name(id, file) {
  const chosen = new DataTransfer();
  if (file) chosen.items.add(file);
  element(id).files = chosen.files;
}

function stop() {
  job.abort();
  button.textContent = LISTEN;
  progress.hidden = true;
}

// Each job ends the one before it, which then shows nothing more. Tells whether it succeeded.
async function begin(subject, task) {
  stop();
  const { signal } = (job = new AbortController());
  try {
    await task(signal);
    return !signal.aborted;
  } catch (error) {
    if (signal.aborted) return false;
    stop();
    show(null, `Cannot use ${subject}: ${error.message}`, { failed: true });
    return false;
  }
}

function setModel(opened, file) {
  model = opened;
  element("recording").disabled = button.disabled = !opened;
  name("model", file);
  name("recording", null);
}

async function useModel(file, signal) {
  setModel(null, null);
  show(null, `Opening ${file.name}…`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  signal.throwIfAborted();
  const opened = await openModel(bytes);
  signal.throwIfAborted();
  setModel(opened, file);
  const { classes, sample_rate, window_seconds } = model.about;
  say(`Ready: ${classes.length} scenes, from ${window_seconds} s at ${sample_rate} Hz.`);
}

async function useRecording(file, signal) {
  if (!model) throw new Error("choose a model first.");
  name("recording", file);
  show(null, `Working on ${file.name}…`);
  progress.removeAttribute("value");
  progress.hidden = false;
  const onProgress = (share) => signal.aborted || (progress.value = share);
  const audio = await decode(file);
  signal.throwIfAborted();
  const prediction = await model.predict(audio, { signal, onProgress });
  signal.throwIfAborted();
  progress.hidden = true;
  show(prediction, file.name);
}

async function useMicrophone(signal) {
  name("recording", null);
  button.textContent = "Stop listening";
  show(null, "Listening…");
  let busy = false;
  await new Promise((resolve, reject) => {
    async function hear(audio) {
      if (busy || signal.aborted) return; // A slow computer skips windows, and never falls behind.
      busy = true;
      const prediction = await model.predict(audio, { signal });
      const seconds = Math.round(audio.channels[0].length / audio.sampleRate);
      if (!signal.aborted) show(prediction, `The last ${seconds} s from the microphone`);
      busy = false;
    }
    listen(model.about, (audio) => hear(audio).catch(reject), signal).then(resolve, reject);
  });
}

async function useFiles(graph, recording) {
  if (graph && !(await begin(graph.name, (signal) => useModel(graph, signal)))) return;
  if (recording) await begin(recording.name, (signal) => useRecording(recording, signal));
}

// Imported here, so that the page can say why if their packages are absent.
const absent = element("message").textContent;
say("Starting…");
const [{ decode }, { openModel }] = await Promise.all([import("./decode.js"), import("./model.js")])
  .catch((error) => {
    say(absent, { failed: true });
    throw error;
  });

button.onclick = () => {
  if (button.textContent === LISTEN) return begin("the microphone", useMicrophone);
  stop();
  show(null, "Stopped listening.");
};
element("model").onchange = ({ target }) => useFiles(target.files[0], null);
element("recording").onchange = ({ target }) => useFiles(null, target.files[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  const files = [...event.dataTransfer.files];
  const isModel = (file) => /\.onnx$/i.test(file.name);
  useFiles(files.find(isModel), files.find((file) => !isModel(file)));
};
element("model").disabled = false;
say("Choose a model.");
