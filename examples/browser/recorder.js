// Runs on the audio thread: keeps the latest window, and sends it to the page every second.
class Recorder extends AudioWorkletProcessor {
  constructor({ processorOptions: { channelCount, windowFrames } }) {
    super();
    this.rings = Array.from({ length: channelCount }, () => new Float32Array(windowFrames));
    this.frames = 0;
  }

  process([channels]) {
    for (let i = 0; i < (channels[0]?.length ?? 0); i++) {
      this.rings.forEach((ring, c) => (ring[this.frames % ring.length] = channels[c][i]));
      if (++this.frames % sampleRate === 0) {
        this.port.postMessage(this.rings.map((ring) => this.inOrder(ring)));
      }
    }
    return true;
  }

  inOrder(ring) {
    if (this.frames <= ring.length) return ring.slice(0, this.frames);
    const oldest = this.frames % ring.length;
    const samples = new Float32Array(ring.length);
    samples.set(ring.subarray(oldest));
    samples.set(ring.subarray(0, oldest), ring.length - oldest);
    return samples;
  }
}

registerProcessor("recorder", Recorder);
