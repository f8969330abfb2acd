import gzip
import io
import zipfile

import pytest

from evalplatform.intake import limits
from evalplatform.intake.archives import NamedFile, unpack
from evalplatform.intake.errors import IntakeError


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def opened(tmp_path):
    def open_archive(content, name="upload.zip"):
        (tmp_path / name).write_bytes(content)
        return unpack([NamedFile(name, tmp_path / name)], tmp_path / "unpacked")

    return open_archive


def test_a_zip_gives_its_data_files_in_natural_order(opened):
    files, left_out = opened(
        zipped({"ref.10": "b", "ref.2": "a", "__MACOSX/._ref.2": "", "x/.DS_Store": "", "README.md": ""})
    )
    assert [(name, path.read_text()) for name, path in files] == [("ref.2", "a"), ("ref.10", "b")]
    assert left_out == ["README.md"]


def test_a_gzipped_file_is_opened(opened):
    [(name, path)], _ = opened(gzip.compress(b"id\n1\n"), "rows.csv.gz")
    assert (name, path.read_text()) == ("rows.csv", "id\n1\n")


def test_members_stay_inside_the_folder_whatever_their_names(opened, tmp_path):
    files, _ = opened(zipped({"../outside.csv": "a", f"{tmp_path}/absolute.csv": "b"}))
    assert [path.parent for _, path in files] == [tmp_path / "unpacked"] * 2
    assert {path.name for path in tmp_path.iterdir()} == {"upload.zip", "unpacked"}


def test_nesting_is_limited(opened):
    twice = zipped({"inner.zip": zipped({"a.csv": "id"})})
    assert [name for name, _ in opened(twice)[0]] == ["inner.zip/a.csv"]
    with pytest.raises(IntakeError, match="nested at most 2 deep"):
        opened(zipped({"outer.zip": twice}))


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"big.csv": content})])
def test_unpacked_size_is_limited_before_it_is_written(opened, monkeypatch, tmp_path, pack):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MB)
    with pytest.raises(IntakeError, match="unpacks to more than 1 MB"):
        opened(pack(b"0" * 5 * limits.MB))
    assert sum(path.stat().st_size for path in tmp_path.glob("unpacked/*")) <= limits.MB


def test_the_number_of_files_is_limited(opened, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_FILES", 2)
    with pytest.raises(IntakeError, match="at most 2 files"):
        opened(zipped(dict.fromkeys("abc", "")))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.csv": "id\n" * 99})[:60], "cannot be read"),
        (zipped({}), "no data files"),
        (zipped({"mimetype": "", "content.xml": ""}), "not xlsx"),
    ],
    ids=["cut short", "empty", "OpenDocument"],
)
def test_an_unusable_archive_gets_a_message(opened, content, cause):
    with pytest.raises(IntakeError, match=cause):
        opened(content)
