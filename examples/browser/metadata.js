const METADATA_FIELD = 14;

// onnxruntime-web does not give a model's metadata, so it is read from the protobuf itself.
export function readMetadata(bytes) {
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
