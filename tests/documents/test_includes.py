import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest

from sharpen_sym.documents import file_access
from sharpen_sym.documents.reading import read_document
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Math


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def found(document):
    maths = [part.tokens for part in document.parts if isinstance(part, Math)]
    return [("".join(t.text for t in tokens), tokens[0].source.file) for tokens in maths]


def test_follows_files_through_the_repository():
    write(
        {
            ".git/HEAD": "",
            "paper/main.tex": r"""\documentclass{own} \usepackage[b]{amsmath,../style}
                \input ../first \subimport{ch/}{one} $\a\b$""",
            "paper/own.cls": r"\def\a@{1} \let\a\a@ \def\section{\oops} junk $j$",
            "style.sty": r"\DeclareOption{b}{\def\b{2}} \DeclareOption{c}{\def\b{3}}",
            "first.tex": "$f$",
            "paper/ch/one.tex": r"\input{two}",
            "paper/ch/two.tex": "$t$",
        }
    )
    document = read_document(Path("paper/main.tex"))
    assert found(document) == [
        *(("f", "first.tex"), ("t", "paper/ch/two.tex"), ("12", "paper/main.tex"))
    ]
    assert (document.files[0], len(document.files), document.omissions) == ("paper/main.tex", 6, ())


def test_names_resolve_from_the_current_folder(monkeypatch):
    write({".git": "", "paper/main.tex": r"\input{shared/a}", "shared/a.tex": "$a$"})
    monkeypatch.chdir("paper")
    assert found(read_document(Path("main.tex"))) == [("a", "../shared/a.tex")]


def test_subfiles_and_children():
    write(
        {
            "main.Rnw": "\\def\\m{1} \\begin{document} \\subfile{a}\n<<child=c('b.Rnw')>>=\n@\n$z$",
            "a.tex": r"\documentclass[main.Rnw]{subfiles} \begin{document} $\m$ \end{document}",
            "b.Rnw": "$b$",
        }
    )
    assert [text for text, _ in found(read_document(Path("main.Rnw")))] == ["1", "b", "z"]
    assert found(read_document(Path("a.tex"))) == [("1", "a.tex")]


def test_reads_nothing_outside_and_nothing_in_a_circle():
    main = r"\input{../outside} \input{link} \input{main} \input{loop} $m$"
    write({"outside.tex": "$o$", "paper/.git/HEAD": "", "paper/main.tex": main})
    Path("paper/link.tex").symlink_to("../outside.tex")
    Path("paper/loop.tex").symlink_to("loop.tex")
    document = read_document(Path("paper/main.tex"))
    assert found(document) == [("m", "paper/main.tex")]
    reasons = [omission.reason.split()[-1] for omission in document.omissions]
    assert reasons == ["repository", "repository", "itself", "file"]


@pytest.mark.slow
def test_includes_that_multiply_are_cut_off():
    write({f"{n}.tex": rf"\input{{{n + 1}}}" * 3 for n in range(25)})
    assert any("too often" in each.reason for each in read_document(Path("0.tex")).omissions)


def pack(name, files):
    if name.endswith(".zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, text in files.items():
                archive.writestr(member, text)
        return Path(name)
    with tarfile.open(name, "w" if name.endswith(".tar") else "w:gz") as archive:
        for member, text in files.items():
            info = tarfile.TarInfo(member)
            info.size = len(text)
            archive.addfile(info, io.BytesIO(text.encode()))
    return Path(name)


@pytest.mark.parametrize("name", ["p.zip", "p.tar.gz", "p.tgz", "p.tar", "2101.00001v2.gz"])
def test_an_archive_is_read_from_its_main_file(name):
    write({"outside.tex": "$o$"})
    files = {
        "./ch/one.tex": "% \\documentclass{article}\n$a$",
        "text.tex": r"\documentclass{article} \input{ch/one} \input{../outside}",
        "supplement.tex": r"\documentclass{article} $s$" + " " * 100,
        "../outside.tex": "$e$",
    }
    document = read_document(pack(name, files))
    assert found(document) == [("a", f"{name}/ch/one.tex")]
    assert document.files == (name, f"{name}/text.tex", f"{name}/ch/one.tex")
    assert [each.typed for each in document.omissions] == [r"\input{../outside}", "supplement.tex"]


@pytest.mark.parametrize(
    ("name", "inner"), [("p.tar.gz", "main.tex"), ("2101.1v2.gz", "main.tex"), ("p.md.gz", "p.md")]
)
def test_a_lone_file_that_arxiv_compressed(name, inner):
    Path(name).write_bytes(gzip.compress(b"$a$"))
    assert found(read_document(Path(name))) == [("a", f"{name}/{inner}")]


@pytest.mark.parametrize(("packed", "named"), [("p.tar", "p.tar.gz"), ("p.tgz", "p.tar")])
def test_a_tar_that_a_browser_renamed(packed, named):
    path = pack(packed, {"a.tex": "$a$"}).rename(named)
    assert found(read_document(path)) == [("a", f"{named}/a.tex")]


@pytest.mark.parametrize(
    ("readme", "text", "main"),
    [
        ("00README.json", '{"sources": [{"filename": "b.tex", "usage": "toplevel"}]}', "b"),
        (
            "00README.json",
            '{"sources": [{"filename": "main.tex", "usage": "ignore"}, {"filename": "./b.tex"}]}',
            "b",
        ),
        ("00README.XXX", "nostamp\nb.tex toplevelfile\n", "b"),
        ("00README.json", '{"sources": [{"filename": "gone.tex", "usage": "toplevel"}]}', "m"),
        ("00README.json", '{"sources": 1', "m"),
    ],
)
def test_arxiv_names_the_main_file(readme, text, main):
    files = {"main.tex": r"\documentclass{article} $m$", "b.tex": "$b$", readme: text}
    assert [text for text, _ in found(read_document(pack("p.tar", files)))] == [main]


@pytest.mark.parametrize("name", ["p.zip", "p.tar", "p.tgz"])
@pytest.mark.parametrize("paper", ["a.tex", "a.md"])
def test_data_in_an_archive_is_not_unpacked(name, paper, monkeypatch):
    monkeypatch.setattr(file_access, "LARGEST_BYTES", 1_000)
    files = {"data.csv": "1," * 900, "data.txt": "1 " * 900, paper: "$a$"}
    assert found(read_document(pack(name, files))) == [("a", f"{name}/{paper}")]


@pytest.mark.parametrize("name", ["a.tex", "a.md"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig"])
def test_another_encoding_reads_as_utf8_does(name, encoding):
    text = "Lévy’s t(28) = –2.20, p = .30\r\n\r\n$17 × 23 = 381$"
    Path(name).write_bytes(text.encode())
    twin = read_document(Path(name))
    Path(name).write_bytes(text.encode(encoding))
    document = read_document(Path(name))
    assert found(document) == found(twin) != []
    assert repr(document.tests) == repr(twin.tests) != "()"


@pytest.mark.parametrize("name", ["p.zip", "p.tgz"])
def test_an_archive_has_a_limit(name, monkeypatch):
    monkeypatch.setattr(file_access, "LARGEST_BYTES", 1_000)
    with pytest.raises(InputError, match="holds more than"):
        read_document(pack(name, {"a.tex": " " * 600, "b.tex": " " * 600}))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tex", "$x$".encode("utf-16"), "save it as UTF-8"),
        ("a.ipynb", b"[]", "not a Jupyter notebook"),
        ("a.ipynb", b'{"cells": [{"cell_type": "markdown", "source": [1]}]}', "not a Jupyter"),
        ("a.zip", b"text", "not an archive"),
        ("a.tgz", gzip.compress(b"text" * 99, mtime=0)[:-12], "not an archive"),
        ("a.zip", b"PK\5\6" + bytes(18), "holds no TeX"),
    ],
)
def test_names_the_cause_of_an_unreadable_file(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_document(Path(name))


def test_one_line_in_another_encoding_garbles_no_other():
    Path("a.tex").write_bytes("% Lévy\n".encode("cp1252") + "$x − 1$".encode())
    assert found(read_document(Path("a.tex"))) == [("x − 1", "a.tex")]


def test_an_empty_file_is_read_without_a_warning(caplog):
    Path("a.tex").touch()
    assert (found(read_document(Path("a.tex"))), caplog.text) == ([], "")
