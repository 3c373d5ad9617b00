// Runs a waveform.onnx on audio as audio.js gives it.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { resample } from "./resample.js";

const METADATA_FIELD = 14;

export async function openModel(bytes) {
  const session = await ort.InferenceSession.create(bytes);
  if (!session.inputNames.includes("samples")) {
    throw new Error("this is not a waveform.onnx. Make one with soundscene export --waveform.");
  }
  const about = readMetadata(bytes);

  async function scoreWindow(channels) {
    if (channels.length < about.channels) {
      throw new Error("it has 1 channel, but this model compares left and right.");
    }
    const frames = channels[0].length;
    const samples = new Float32Array(channels.length * frames);
    channels.forEach((channel, index) => samples.set(channel, index * frames));
    const shape = [channels.length, frames];
    const outputs = await session.run({ samples: new ort.Tensor(samples, shape) });
    return { scores: [...outputs.scores.data], status: about.statuses[outputs.status.data[0]] };
  }

  // The mean of the windows that have sound, each by the time that it adds.
  async function predict({ channels, sampleRate }) {
    const windowFrames = Math.round(about.window_seconds * sampleRate);
    const frames = channels[0].length;
    const total = about.classes.map(() => 0);
    const time = { ok: 0, unfamiliar: 0, silent: 0 };
    for (let first = 0; first < frames; first += windowFrames) {
      const end = Math.min(first + windowFrames, frames);
      const start = Math.max(end - windowFrames, 0);
      const samples = channels.map((each) =>
        resample(each.subarray(start, end), sampleRate, about.sample_rate),
      );
      const { scores, status } = await scoreWindow(samples);
      time[status] += end - first;
      if (status !== "silent") scores.forEach((score, i) => (total[i] += score * (end - first)));
    }
    const sounding = time.ok + time.unfamiliar;
    if (!sounding) return { status: "silent", scores: [] };
    return {
      status: time.unfamiliar > time.ok ? "unfamiliar" : "ok",
      scores: about.classes.map((name, i) => [name, total[i] / sounding]).sort((a, b) => b[1] - a[1]),
    };
  }

  return { about, predict };
}

// onnxruntime-web does not give a model's metadata, so it is read from the protobuf itself.
function readMetadata(bytes) {
  const text = new TextDecoder();
  const about = {};
  for (const [number, content] of fields(bytes)) {
    if (number !== METADATA_FIELD) continue;
    const [key, value] = [...fields(content)].map(([, part]) => text.decode(part));
    about[key] = JSON.parse(value);
  }
  return about;
}

// The fields that hold bytes. At these levels, all others are whole numbers.
function* fields(bytes) {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  };
  while (at < bytes.length) {
    const [tag, size] = [varint(), varint()];
    if (tag % 8 === 2) yield [tag >> 3, bytes.subarray(at, (at += size))];
  }
}
