"""Follow the scene through a 16-bit WAV file with only LiteRT and NumPy, as a device would.

soundscene export model/ --out shipped/ --streaming
onnx2tf -i shipped/streaming.onnx -o litert/
python stream_with_litert.py litert/streaming_float32.tflite shipped/streaming.test.wav
"""

import json
import sys
import wave

import numpy as np
from ai_edge_litert.interpreter import Interpreter

STATUSES = ("ok", "unfamiliar", "silent", "starting")


def main(model: str, recording: str) -> None:
    step = Interpreter(model, num_threads=1).get_signature_runner()
    inputs = step.get_input_details()
    channels, frames = inputs["samples"]["shape"].tolist()
    state = np.zeros(inputs["state"]["shape"], np.float32)
    with wave.open(recording) as file:
        # A block lasts a second, for every model whose window does.
        if (file.getsampwidth(), file.getnchannels(), file.getframerate()) != (2, channels, frames):
            sys.exit(f"Cannot use {recording}. Give 16 bits, {channels} channel(s), {frames} Hz.")
        for _ in range(file.getnframes() // frames):
            block = np.frombuffer(file.readframes(frames), "<i2").reshape(frames, channels).T
            said = step(samples=np.ascontiguousarray(block / 32768, np.float32), state=state)
            state = said["next_state"]
            answer = {"label": said["label"].item(), "status": STATUSES[said["status"].item()]}
            print(json.dumps(answer | {"scores": said["scores"].tolist()}))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
