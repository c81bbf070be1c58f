"""The files in a folder or a zip."""

import unicodedata
import zipfile

import pytest

from ridgeless.teaching.lms import download
from ridgeless.teaching.lms.download import open_download
from ridgeless.teaching.status import NotGraded


def write_zip(directory, entries):
    with zipfile.ZipFile(directory / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return directory / "download.zip"


def read_contents(path, skip=()):
    with open_download(path, list(skip)) as files:
        return {str(file.path): file.read() for file in files}


@pytest.mark.parametrize(
    "raw", ["Élève".encode(), unicodedata.normalize("NFD", "Élève").encode(), b"\x90l\x8ave"]
)
def test_a_name_without_the_utf8_flag(tmp_path, raw):
    stand_in = "x" * len(raw)  # zipfile would set the flag for the real name.
    path = write_zip(tmp_path, {f"{stand_in}.ipynb": "a"})
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), raw))
    assert read_contents(path) == {"Élève.ipynb": b"a"}


def test_a_zip_from_windows_or_macos(tmp_path):
    entries = {"a\\": "", "a\\hw.IPYNB": "a", "a\\THUMBS.DB": "", "__MACOSX/a/._hw.ipynb": ""}
    entries[unicodedata.normalize("NFD", "Élève.ipynb")] = "b"
    assert read_contents(write_zip(tmp_path, entries)) == {"a/hw.IPYNB": b"a", "Élève.ipynb": b"b"}


def test_a_folder_less_what_is_skipped(tmp_path):
    accented = unicodedata.normalize("NFD", "é/hw.ipynb")
    for name in (accented, "a/key.ipynb", "key.ipynb", "out/a.ipynb", ".git/a.ipynb"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    skip = [tmp_path / name for name in ("key.ipynb", "out", "absent")]
    assert list(read_contents(tmp_path, skip)) == ["a/key.ipynb", "é/hw.ipynb"]


def test_a_zip_is_never_unpacked(tmp_path):
    path = write_zip(tmp_path, {"../up.ipynb": "a", str(tmp_path / "escaped.ipynb"): "b"})
    assert sorted(read_contents(path).values()) == [b"a", b"b"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_is_not_followed(tmp_path):
    (tmp_path / "key.ipynb").touch()
    try:
        (tmp_path / "s1.ipynb").symlink_to(tmp_path / "key.ipynb")
    except OSError:
        pytest.skip("this account may not make links")
    with pytest.raises(NotGraded, match="it is a link"):
        read_contents(tmp_path, [tmp_path / "key.ipynb"])


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_ZIP_BYTES", 100, "is over"),
        ("MAX_ZIP_BYTES", 10**4, "unpacks to"),
        ("MAX_FILES", 1, "more than"),
    ],
)
def test_limits_on_a_zip(tmp_path, monkeypatch, limit, value, cause):
    monkeypatch.setattr(download, limit, value)
    with pytest.raises(ValueError, match=cause):
        read_contents(write_zip(tmp_path, {"a.ipynb": " " * 10**5, "b.ipynb": ""}))
