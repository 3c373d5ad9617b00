// A file as { channels, sampleRate }, with a Float32Array for each channel, at the file's own rate.
import { ALL_FORMATS, AudioSampleSink, BlobSource, Input } from "./node_modules/mediabunny/dist/bundles/mediabunny.min.mjs";

export async function decode(file) {
  try {
    // A browser resamples to the context's rate as it decodes, roughly enough to change the label.
    const sampleRate = await recordedRate(file);
    const context = new OfflineAudioContext(1, 1, sampleRate);
    const audio = await context.decodeAudioData(await file.arrayBuffer());
    const channels = Array.from({ length: audio.numberOfChannels }, (_, i) => audio.getChannelData(i));
    return { channels, sampleRate };
  } catch (cause) {
    throw new Error("this browser cannot decode it. Use WAV, FLAC, MP3, m4a or Ogg.", { cause });
  }
}

async function recordedRate(file) {
  const input = new Input({ source: new BlobSource(file), formats: ALL_FORMATS });
  try {
    const track = await input.getPrimaryAudioTrack();
    // A header may give half the rate of HE-AAC, or the rate that Opus was made from.
    if (["aac", "opus"].includes(await track.getCodec()) && (await track.canDecode())) {
      for await (const sample of new AudioSampleSink(track).samples()) {
        const { sampleRate } = sample;
        sample.close();
        return sampleRate;
      }
    }
    return await track.getSampleRate();
  } finally {
    input.dispose();
  }
}
