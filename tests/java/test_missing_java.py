"""Each missing piece gets a message that says how to get it, and the pinned jar is checked."""

import sys
import zipfile

import jpype
import pytest

import java_ref
from pyline.java import JavaUnavailableError, jvm


def test_without_jpype(monkeypatch):
    monkeypatch.setitem(sys.modules, "jpype", None)
    with pytest.raises(JavaUnavailableError, match=r"pip install.*JPype1"):
        jvm.find_jvm()


def test_without_a_jvm(monkeypatch):
    def find_none():
        raise jpype.JVMNotFoundException

    monkeypatch.setattr(jpype, "getDefaultJVMPath", find_none)
    with pytest.raises(JavaUnavailableError, match="JAVA_HOME"):
        jvm.find_jvm()


def test_without_the_variable(monkeypatch):
    monkeypatch.delenv("LINE_JLINE_JAR", raising=False)
    with pytest.raises(JavaUnavailableError, match=r"pip install .* line-solver==2\.0\.40\.0"):
        jvm.find_jar()


@pytest.mark.parametrize(
    ("name", "reason"),
    [("absent.jar", "No such file"), ("text.jar", "not LINE's"), ("other.jar", "not LINE's")],
)
def test_with_the_wrong_file(monkeypatch, tmp_path, name, reason):
    (tmp_path / "text.jar").write_text("text")
    zipfile.ZipFile(tmp_path / "other.jar", "w").close()
    monkeypatch.setenv("LINE_JLINE_JAR", str(tmp_path / name))
    with pytest.raises(JavaUnavailableError, match=reason):
        jvm.find_jar()


def test_a_jar_with_another_checksum_is_not_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(java_ref, "_download", lambda: b"another jar")
    with pytest.raises(java_ref.SetupError, match="checksum"):
        java_ref.pinned_jar(tmp_path)
    assert not list(tmp_path.iterdir())
