import io
import os
import zipfile

import numpy as np
import pytest
import torch

from soundscene.encoders.checkpoint import read_checkpoint


def saved(value, **options):
    torch.save(value, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def repacked(content, change):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            if changed := change(name, old.read(name)):
                new.writestr(*changed)
    return out.getvalue()


def test_offsets_strides_and_types_are_as_pytorch_reads_them():
    whole = torch.arange(120.0).reshape(4, 5, 6)
    tensors = {
        "whole": whole,
        "inside": whole[1:3, ::2, 4],
        "turned": whole.permute(2, 0, 1),
        "repeated": whole[0, 0].expand(3, 6),
        "count": torch.tensor(7),
        "half": whole.half(),
        "parameter": torch.nn.Parameter(whole.double()),
    }
    read = read_checkpoint(saved(tensors))
    assert read.keys() == tensors.keys()
    for name, tensor in tensors.items():
        np.testing.assert_array_equal(read[name], tensor.detach().numpy(), strict=True)


def test_a_file_from_an_older_pytorch_on_a_gpu():
    layer = torch.nn.Linear(3, 2)

    def older(name, content):
        if name.endswith(("byteorder", "format_version", "alignment")):
            return None
        on_gpu = content.replace(b"X\x03\x00\x00\x00cpu", b"X\x06\x00\x00\x00cuda:3")
        assert (on_gpu != content) == name.endswith("data.pkl")
        return "epoch 199/" + name.partition("/")[2], on_gpu

    read = read_checkpoint(repacked(saved(layer.state_dict()), older))
    np.testing.assert_array_equal(read["weight"], layer.weight.detach())


def test_no_code_is_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(ValueError, match=r"asks to run .*mkdir"):
        read_checkpoint(saved({"weight": MakesAFolder()}))
    assert not (tmp_path / "ran").exists()


def test_what_is_no_whole_state_dict_is_refused():
    good = saved({"weight": torch.ones(100)})
    short = repacked(good, lambda name, content: (name, content[: 40 if "data/" in name else None]))
    for content in (b"", b"<html>", good[:-30], short, saved([torch.ones(1)]), saved({"epoch": 3})):
        with pytest.raises(ValueError, match=r"\w"):
            read_checkpoint(content)
