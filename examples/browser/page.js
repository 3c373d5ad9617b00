import { decode, listen } from "./audio.js";
import { openModel } from "./model.js";

const element = (id) => document.getElementById(id);
const button = element("microphone");
const LISTEN = button.textContent;
let model, stopListening;

// One task at a time: a session of onnxruntime-web cannot run twice at once.
let queue = Promise.resolve();
let waiting = 0;
function attempt(subject, task) {
  waiting++;
  queue = queue
    .then(task)
    .catch((error) => {
      stop();
      show(null, `Cannot use ${subject}: ${error.message ?? error}`);
    })
    .finally(() => waiting--);
}

function show(prediction, message) {
  element("message").textContent = message;
  const { status, scores = [] } = prediction ?? {};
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

function stop() {
  stopListening?.();
  stopListening = undefined;
  button.textContent = LISTEN;
}

async function useModel(file) {
  model = await openModel(new Uint8Array(await file.arrayBuffer()));
  element("recording").disabled = button.disabled = false;
  const { classes, sample_rate, window_seconds } = model.about;
  show(null, `Ready: ${classes.length} scenes, from ${window_seconds} s at ${sample_rate} Hz.`);
}

async function useRecording(file) {
  if (!model) throw new Error("choose a model first.");
  show(null, `Working on ${file.name}…`);
  show(await model.predict(await decode(file)), file.name);
}

const isModel = (file) => file.name.endsWith(".onnx");

function useFiles(files) {
  for (const file of [...files].sort((a, b) => isModel(b) - isModel(a))) {
    attempt(file.name, () => {
      stop();
      return isModel(file) ? useModel(file) : useRecording(file);
    });
  }
}

function hear(audio) {
  // A slow computer skips windows, and so never falls behind.
  if (waiting || !stopListening) return;
  attempt("the microphone", async () => {
    const seconds = Math.round(audio.channels[0].length / audio.sampleRate);
    show(await model.predict(audio), `The last ${seconds} s from the microphone`);
  });
}

button.onclick = () =>
  attempt("the microphone", async () => {
    if (stopListening) return stop();
    stopListening = await listen(model.about, hear);
    button.textContent = "Stop listening";
    show(null, "Listening…");
  });
element("model").onchange = element("recording").onchange = ({ target }) => useFiles(target.files);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  useFiles(event.dataTransfer.files);
};
