// Files and the microphone as { channels, sampleRate }, with a Float32Array for each channel.
const USUAL_RATE = 48000;

export async function decode(file) {
  const bytes = await file.arrayBuffer();
  const sampleRate = recordedRate(bytes) ?? USUAL_RATE;
  const audio = await new OfflineAudioContext(1, 1, sampleRate).decodeAudioData(bytes);
  const channels = Array.from({ length: audio.numberOfChannels }, (_, i) => audio.getChannelData(i));
  return { channels, sampleRate };
}

// A browser resamples as it decodes, and does not say from what: ask a WAV or FLAC file itself.
function recordedRate(bytes) {
  const view = new DataView(bytes);
  const tag = (at) => String.fromCharCode(...new Uint8Array(bytes.slice(at, at + 4)));
  if (tag(0) === "fLaC") return view.getUint32(18) >>> 12;
  if (tag(0) !== "RIFF") return undefined;
  for (let at = 12; at + 16 <= bytes.byteLength; ) {
    if (tag(at) === "fmt ") return view.getUint32(at + 12, true);
    at += 8 + 2 * Math.ceil(view.getUint32(at + 4, true) / 2);
  }
}

// Calls `hear` every second with the latest window. Returns the function that stops it.
export async function listen(about, hear) {
  // The processing meant for speech removes the very background that tells the scene.
  const raw = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({
    audio: { ...raw, channelCount: about.channels },
  });
  const context = new AudioContext();
  const { sampleRate } = context;
  const windowFrames = Math.round(about.window_seconds * sampleRate);
  const stop = () => {
    stream.getTracks().forEach((track) => track.stop());
    context.close();
  };
  try {
    await context.audioWorklet.addModule(new URL("recorder.js", import.meta.url));
    const channelCount = stream.getAudioTracks()[0].getSettings().channelCount ?? 1;
    const recorder = new AudioWorkletNode(context, "recorder", {
      numberOfOutputs: 0,
      channelCount,
      channelCountMode: "explicit",
      processorOptions: { channelCount, windowFrames },
    });
    recorder.port.onmessage = ({ data }) => hear({ channels: data, sampleRate });
    context.createMediaStreamSource(stream).connect(recorder);
  } catch (error) {
    stop();
    throw error;
  }
  return stop;
}
