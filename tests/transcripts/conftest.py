import pytest

from app.domain.errors import InvalidInputError
from app.transcripts.files.history import History
from tests.transcripts.files import as_bytes


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Writes bytes, text or JSON to a file whose name says nothing of its format."""
    folder = tmp_path_factory.mktemp("history")

    def write(content):
        (folder / "file").write_bytes(as_bytes(content))
        return folder / "file"

    return write


@pytest.fixture(scope="session")
def read(write):
    return lambda content, **options: list(History(write(content), **options))


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(content, **options):
        with pytest.raises(InvalidInputError) as caught:
            read(content, **options)
        return str(caught.value)

    return refusal
