// Predicts as soundscene does, with a waveform.onnx and audio as decode.js gives it.
const SHORTEST_SECONDS = 0.5;
const SLIVER_SECONDS = 0.1; // So little at the end gets no window of its own,
const SLIVER_SHARE = 0.05; // unless it is more than this share of one.

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
const broken = new Promise((_, reject) => {
  worker.onerror = () => reject(new Error("worker.js cannot run."));
});

function ask(task, argument) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage([task, argument], [port2]);
  return new Promise((resolve, reject) => {
    broken.catch(reject);
    port1.onmessage = ({ data }) => {
      port1.close();
      "error" in data ? reject(new Error(data.error)) : resolve(data.result);
    };
  });
}

await ask("start");

// It takes the place of the model that was opened before, even if it is refused.
export async function openModel(bytes) {
  const about = await ask("open", bytes);
  return { about, predict: (audio, options) => predict(about, audio, options) };
}

// The mean of the windows that have sound, each by the time that it adds.
async function predict(about, { channels, sampleRate }, { signal, onProgress } = {}) {
  const frames = channels[0].length;
  if (frames < Math.floor(SHORTEST_SECONDS * sampleRate)) {
    throw new Error(`it is too short to tell a scene from. Use at least ${SHORTEST_SECONDS} s.`);
  }
  if (channels.length < about.channels) {
    throw new Error("it has 1 channel, but this model compares left and right.");
  }
  const length = Math.ceil(about.window_seconds * sampleRate - 1e-6);
  const sliver = Math.min(SLIVER_SECONDS * sampleRate, SLIVER_SHARE * length);
  const total = about.classes.map(() => 0);
  const time = { ok: 0, unfamiliar: 0, silent: 0 };
  for (let first = 0; frames - first > sliver; first += length) {
    signal?.throwIfAborted();
    const end = Math.min(first + length, frames);
    const window = channels.map((each) => each.slice(Math.max(end - length, 0), end));
    const { scores, status } = await ask("score", { channels: window, sampleRate });
    time[status] += end - first;
    if (status !== "silent") scores.forEach((score, i) => (total[i] += score * (end - first)));
    onProgress?.(end / frames);
  }
  const sounding = time.ok + time.unfamiliar;
  if (!sounding) return { status: "silent", scores: [] };
  const narrow = sampleRate <= about.too_low_rate;
  return {
    status: narrow || time.unfamiliar > time.ok ? "unfamiliar" : "ok",
    narrow,
    scores: about.classes.map((name, i) => [name, total[i] / sounding]).sort((a, b) => b[1] - a[1]),
  };
}
