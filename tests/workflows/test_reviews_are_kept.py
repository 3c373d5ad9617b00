import pytest

import soundscene


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("write", ["write_timelines", "write_predictions"])
def test_a_reviewed_table_is_never_replaced_however_it_was_saved(
    write, encoding, model, scenes, tmp_path
):
    out, clip = tmp_path / "walk.csv", scenes / "audio" / "rain-0-0.wav"
    content = "file,start,end,label,reviewed\r\nwalk.wav,0,3,café,yes\r\n".encode(encoding)
    out.write_bytes(content)
    with pytest.raises(soundscene.UsageError, match="holds reviewed rows"):
        getattr(soundscene, write)(model, clip, out, overwrite=True)
    assert out.read_bytes() == content
