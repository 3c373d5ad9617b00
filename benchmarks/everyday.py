"""How often `everyday` names a fitting scene, and whether its confidence holds.

python benchmarks/everyday.py TEST_DATA
"""

import sys
from pathlib import Path

import numpy as np
from accuracy import ten_second_clips

import soundscene
from soundscene.audio import first_window

RIGHT_FOR = {
    "street": "street city_center residential_area",
    "nature": "forest forest_path park residential_area",
    "water": "beach",
    "crowd": "cafe cafe/restaurant grocery_store supermarket airport church metro_station",
    "room": "home office library",
    "road_vehicle": "bus car",
    "rail": "train tram metro_station",
    "aircraft": "airplane",
    "construction": "construction",
}


def measure(data):
    model, manifest = soundscene.load("everyday", threads=1), soundscene.load_dataset(data)
    rows = []
    for clip in ten_second_clips(manifest, {name: name for name in manifest.classes}).clips:
        window = first_window(clip.path, 10, start=clip.start, end=clip.end)
        said = model.predict(window.samples, sample_rate=window.sample_rate)
        right = clip.label in RIGHT_FOR.get(said.label, "").split()
        rows.append((right, said.confidence or 0, said.status == "ok"))
    right, confidence, ok = np.array(rows).T
    return {
        "clips": len(rows),
        "right": right.mean(),
        "mean confidence": confidence.mean(),
        "right if over 70% sure": right[confidence > 0.7].mean(),
        "unfamiliar": 1 - ok.mean(),
    }


if __name__ == "__main__":
    for name in "everyday", "scenes":
        print(name, {k: round(float(v), 3) for k, v in measure(Path(sys.argv[1]) / name).items()})
