import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    def write(text, name="suite.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write
