import pytest


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="lab.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
