import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, exactly as given, to a file below the test's folder."""

    def write(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
