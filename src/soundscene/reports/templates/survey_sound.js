// Where a stretch's sound comes from, and how a quiet one is turned up.

const audio = $("audio");
// A browser lets a page on disk turn up only the files that its user has chosen.
let [chosenFiles, amplifier] = [[], null];

function useFiles(files) {
  chosenFiles = [...files].map((file) => ({ file, path: `/${file.webkitRelativePath}`.normalize() }));
  if (amplifier) return;
  const context = new AudioContext();
  amplifier = context.createGain();
  context.createMediaElementSource(audio).connect(amplifier).connect(context.destination);
}

// Its URL, or null, and the time at which the stretch begins there.
async function soundOf({ file, start, seconds, gain }) {
  if (data.api) return [`${file.sound}&start=${Math.max(Math.min(start, file.seconds - 0.2), 0)}&end=${start + Math.max(seconds, 0.2)}`, 0];
  if (!amplifier) return [await linkOf(file), start];
  amplifier.gain.value = gain;
  amplifier.context.resume();
  const [chosen, another] = chosenFiles.filter(({ path }) => path.endsWith(`/${file.name}`.normalize()));
  return [chosen && !another ? (chosen.url ??= URL.createObjectURL(chosen.file)) : null, start];
}

// Where recordings lie far from the report, a script that is left out when sharing says where.
const folders = new Map();

async function linkOf({ sound, script }) {
  if (!script) return sound;
  if (!folders.has(script)) {
    const tag = Object.assign(element("script", ""), { src: script });
    const loaded = new Promise((resolve) => {
      tag.addEventListener("load", () => resolve(globalThis.audioFolder));
      tag.addEventListener("error", () => resolve(null));
    });
    folders.set(script, loaded);
    document.head.append(tag);
  }
  const folder = await folders.get(script);
  return folder && folder + sound;
}
