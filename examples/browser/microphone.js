// Calls `hear` every second with the latest window, as decode.js gives a file, until `signal` is
// aborted. Rejects if the microphone cannot be opened, or stops.
export async function listen(about, hear, signal) {
  const stream = await open(about.channels);
  const [track] = stream.getAudioTracks();
  let context;
  try {
    // At the microphone's own rate, so that the browser does not resample.
    const settings = track.getSettings();
    context = new AudioContext({ sampleRate: settings.sampleRate });
    await context.audioWorklet.addModule(new URL("recorder.js", import.meta.url));
    const [{ sampleRate }, { channelCount = 1 }] = [context, settings];
    const windowFrames = Math.round(about.window_seconds * sampleRate);
    const recorder = new AudioWorkletNode(context, "recorder", {
      numberOfOutputs: 0,
      channelCount,
      channelCountMode: "explicit",
      processorOptions: { channelCount, windowFrames },
    });
    await new Promise((resolve, reject) => {
      const stopped = () => reject(new Error("it has stopped. Check that it is plugged in."));
      if (signal.aborted) return resolve();
      if (track.readyState === "ended") return stopped();
      signal.addEventListener("abort", resolve);
      track.onended = stopped;
      context.onstatechange = () => context.state === "running" || stopped();
      recorder.port.onmessage = ({ data }) => hear({ channels: data, sampleRate });
      context.createMediaStreamSource(stream).connect(recorder);
    });
  } finally {
    track.stop();
    context?.close();
  }
}

const REFUSALS = {
  NotAllowedError: "this page may not use it. Allow it in the browser's site settings.",
  NotFoundError: "there is none. Plug one in.",
  NotReadableError: "it cannot be opened. Close other programs that use it.",
};

async function open(channelCount) {
  if (!navigator.mediaDevices) throw new Error("a page needs https or localhost for that.");
  // The processing meant for speech removes the very background that tells the scene.
  const raw = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: { ...raw, channelCount } });
  } catch (cause) {
    throw new Error(REFUSALS[cause.name] ?? cause.message, { cause });
  }
}
