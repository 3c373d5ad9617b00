// Files and the microphone as one Float32Array for each channel, at the model's rate.

export async function decode(file, sampleRate) {
  const context = new OfflineAudioContext(1, 1, sampleRate);
  const audio = await context.decodeAudioData(await file.arrayBuffer());
  return Array.from({ length: audio.numberOfChannels }, (_, i) => audio.getChannelData(i));
}

// Calls `hear` every second with the latest window. Returns the function that stops it.
export async function listen({ about, windowFrames }, hear) {
  // The processing meant for speech removes the very background that tells the scene.
  const raw = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({
    audio: { ...raw, channelCount: about.channels },
  });
  const context = new AudioContext({ sampleRate: about.sample_rate });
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
    recorder.port.onmessage = ({ data }) => hear(data);
    context.createMediaStreamSource(stream).connect(recorder);
  } catch (error) {
    stop();
    throw error;
  }
  return stop;
}
