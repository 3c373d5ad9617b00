// A browser's own resampler dulls the top bands enough to change the scores. This one is a
// Kaiser-windowed sinc with the response of soxr, which the model heard in training.
const CUTOFF = 0.9565; // of the lower Nyquist frequency
const ZERO_CROSSINGS = 90;
const BETA = 12.8;

export function resample(samples, fromRate, toRate) {
  if (fromRate === toRate) return samples;
  const band = CUTOFF * Math.min(toRate / fromRate, 1);
  const reach = Math.ceil(ZERO_CROSSINGS / band);
  const padded = new Float32Array(samples.length + 2 * reach + 1);
  padded.set(samples, reach);
  const filters = new Map(); // by how far an output sample lies past an input sample
  return new Float32Array(Math.round((samples.length * toRate) / fromRate)).map((_, index) => {
    const first = Math.floor((index * fromRate) / toRate);
    const past = (index * fromRate) % toRate;
    if (!filters.has(past)) filters.set(past, filter(past / toRate, band, reach));
    const taps = filters.get(past);
    let sum = 0;
    for (let i = 0; i < taps.length; i++) sum += taps[i] * padded[first + i];
    return sum;
  });
}

function filter(shift, band, reach) {
  return new Float64Array(2 * reach + 1).map((_, i) => {
    const time = i - reach - shift;
    const sinc = time ? Math.sin(Math.PI * band * time) / (Math.PI * time) : band;
    return (sinc * bessel(BETA * Math.sqrt(1 - (time / (reach + 1)) ** 2))) / bessel(BETA);
  });
}

function bessel(x) {
  let sum = 1;
  for (let k = 1, term = 1; k < 30; k++) sum += term *= (x / (2 * k)) ** 2;
  return sum;
}
