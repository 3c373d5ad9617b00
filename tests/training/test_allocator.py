import platform
from pathlib import Path

import pytest
import torch

from soundscene.training.neural.allocator import keeping_freed_memory

PAGES = 2**15  # of 4 KB


def resident_pages():
    return int(Path("/proc/self/statm").read_text().split()[1])


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has these settings")
def test_a_freed_tensors_memory_is_kept_inside_and_given_back_after():
    with keeping_freed_memory():
        tensor = torch.ones(PAGES, 1024)
        held = resident_pages()
        del tensor
        assert resident_pages() > held - PAGES / 10
    assert resident_pages() < held - PAGES / 2
