"""Read a model folder of format 1 as format 2. The folder itself is never changed."""

import json
from typing import Any

OLD_PROVENANCE = ".heard.json"


def migrated_spec(table: dict[str, Any]) -> dict[str, Any]:
    if table["format_version"] == 1:
        for member in table["members"]:
            member["inputs"] = {"planes": {"planes": member.pop("planes")}}
            member["files"]["provenance"] = member["files"].pop("heard")
            if (network := member["origin"]["system"].get("network", {})).get("name") == "compact":
                network["name"] = "compact_of_format_1"
        table["format_version"] = 2
    return table


def migrated_file(name: str, content: bytes) -> bytes:
    if not name.endswith(OLD_PROVENANCE):
        return content
    record = json.loads(content)
    for clips in (record["trained"], record["tuned"]):
        clips["places"] = [name for names in clips.pop("locations").values() for name in names]
    record["held_out"] = {clip: [mean] for clip, mean in record["held_out"].items()}
    return json.dumps(record).encode()
