// Resamples and runs a waveform.onnx away from the page, which would freeze meanwhile.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { readMetadata } from "./metadata.js";
import { resample } from "./resample.js";

const WAY_OUT = "Make one with soundscene export --waveform.";
let session, about;

const tasks = {
  start() {},

  async open(bytes) {
    await session?.release();
    session = undefined;
    try {
      session = await ort.InferenceSession.create(bytes);
    } catch (cause) {
      if (/no available backend/.test(cause.message)) {
        throw new Error("onnxruntime-web cannot start. Run npm install in examples/browser.");
      }
      throw new Error(`it is damaged, or not an ONNX file. ${WAY_OUT}`, { cause });
    }
    if (String(session.inputNames) !== "samples") {
      throw new Error(`it is not a waveform.onnx. ${WAY_OUT}`);
    }
    about = readMetadata(bytes);
    if (!about.classes) throw new Error(`it has lost its list of classes. ${WAY_OUT}`);
    return about;
  },

  async score({ channels, sampleRate }) {
    const rows = channels.map((each) => resample(each, sampleRate, about.sample_rate));
    const shape = [rows.length, rows[0].length];
    const samples = new Float32Array(shape[0] * shape[1]);
    rows.forEach((row, index) => samples.set(row, index * row.length));
    const outputs = await session.run({ samples: new ort.Tensor(samples, shape) });
    return { scores: outputs.scores.data, status: about.statuses[outputs.status.data[0]] };
  },
};

// One task at a time: a session of onnxruntime-web cannot run twice at once.
let queue = Promise.resolve();
onmessage = ({ data: [task, argument], ports: [port] }) => {
  queue = queue
    .then(() => tasks[task](argument))
    .then(
      (result) => port.postMessage({ result }),
      (error) => port.postMessage({ error: error.message ?? String(error) }),
    );
};
