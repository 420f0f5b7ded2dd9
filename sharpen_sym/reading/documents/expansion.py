r"""Expand the author's macros and follow `\input`, keeping where each piece was typed."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sharpen_sym.model.claim import Place
from sharpen_sym.model.errors import InputError
from sharpen_sym.reading.documents.sources import HIDDEN, Source, read_source

# A macro that yields more pieces than this without reading on is taken to loop.
MOST_PIECES = 5_000
_LONGEST_IN_A_BROKEN_FILE = 200

_PIECE = re.compile(r"\\(?:[a-zA-Z]+|.)|#+\d|\0+|[{}\[\]*]|\s+|[^\\#\0{}\[\]*\s]+|.", re.DOTALL)
_DIRECTIVE = re.compile(r"(?:%+|<!--)[ \t]*sharpen:[ \t]*(.*?)[ \t]*(?:-->|$)", re.MULTILINE)
_INPUTS = {r"\input": ".tex", r"\include": ".tex", r"\subfile": ".tex", r"\SweaveInput": ".Rnw"}
_NEW_COMMANDS = (r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareRobustCommand")
# What common packages and journal styles define.
_CUSTOMARY = {
    r"\abs": r"\left|#1\right|",
    r"\dd": r"\mathrm{d}",
    r"\diff": r"\mathrm{d}",
    r"\dif": r"\mathrm{d}",
    r"\E": r"\mathbb{E}",
    r"\R": r"\mathbb{R}",
    r"\Var": r"\mathrm{Var}",
    r"\var": r"\mathrm{Var}",
    r"\Cov": r"\mathrm{Cov}",
    r"\cov": r"\mathrm{Cov}",
    r"\num": "#1",
}


class Piece(NamedTuple):
    text: str
    source: Source
    start: int  # for a piece of a macro's body, these span the use of the macro
    end: int

    @property
    def is_literal(self) -> bool:
        return self.source.typed.startswith(self.text, self.start, self.end)


@dataclass(frozen=True)
class Macro:
    body: list[str]
    arguments: int = 0
    default: list[str] | None = None  # of the first argument, if that is optional


@dataclass
class Expanded:
    """A whole document as one text."""

    text: str = ""
    pieces: list[Piece] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    directives: list[tuple[int, Place, str]] = field(default_factory=list)
    problems: list[tuple[Place, str, str]] = field(default_factory=list)  # what was typed, and why

    def _piece(self, offset: int) -> tuple[Piece, int]:
        position = bisect_right(self.offsets, offset) - 1
        return self.pieces[position], offset - self.offsets[position]

    def place(self, offset: int) -> Place:
        piece, within = self._piece(offset)
        return piece.source.place(piece.start + within * piece.is_literal)

    def typed(self, start: int, end: int) -> str:
        """What the author typed for this stretch of the text."""
        (first, skipped), (last, kept) = self._piece(start), self._piece(end - 1)
        start_at = first.start + skipped * first.is_literal
        end_at = last.start + kept + 1 if last.is_literal else last.end
        if first.source is not last.source or end_at <= start_at:
            return " ".join(self.text[start:end].split())
        typed = first.source.shown[start_at:end_at].replace(HIDDEN, "")
        return " ".join((typed + "}" * (typed.count("{") - typed.count("}"))).split())


def expand(path: Path) -> Expanded:
    return _Expander(path).run()


class _Expander:
    def __init__(self, path: Path) -> None:
        self.folder, self.result = path.parent, Expanded()
        self.macros = {
            name: Macro(_PIECE.findall(body), body.count("#")) for name, body in _CUSTOMARY.items()
        }
        self.pending: list[Piece] = []  # last first
        self.files: list[Iterator[Piece]] = []
        self.opened: set[Path] = set()
        self.length = self.produced = 0
        self.last: Piece | None = None
        self.longest_group = sys.maxsize
        self._open(path)

    def run(self) -> Expanded:
        parts: list[str] = [""]
        while piece := self._take():
            if piece.text[0] == "\\" and self._obey(piece):
                continue
            if piece.text[0].isalpha() and parts[-1][:1] == "\\" and parts[-1][-1].isalpha():
                parts.append(" ")
                self.length += 1
            self.result.pieces.append(piece)
            self.result.offsets.append(self.length)
            parts.append(piece.text)
            self.length += len(piece.text)
        self.result.text = "".join(parts)
        return self.result

    def _open(self, path: Path) -> None:
        source = read_source(path)
        self.opened.add(path.resolve())
        self.result.sources.append(source)
        self.files.append(self._pieces(source))

    def _pieces(self, source: Source) -> Iterator[Piece]:
        for match in _PIECE.finditer(source.shown):
            self.produced = 0
            if match[0][0] != HIDDEN:
                yield Piece(match[0], source, *match.span())
                continue
            for directive in _DIRECTIVE.finditer(source.typed, *match.span()):
                if source.with_code[directive.start()] == HIDDEN:
                    place = source.place(directive.start())
                    self.result.directives.append((self.length, place, directive[1]))

    def _take(self) -> Piece | None:
        piece = self.pending.pop() if self.pending else None
        while piece is None and self.files:
            if (piece := next(self.files[-1], None)) is None:
                self.files.pop()
        self.last = piece
        return piece

    def _accept(self, text: str) -> bool:
        """Take the next piece that is not a space, if it is this one."""
        taken = [self._take()]
        while taken[-1] and taken[-1].text.isspace():
            taken.append(self._take())
        if taken[-1] and taken[-1].text == text:
            return True
        self.pending += [piece for piece in reversed(taken) if piece]
        return False

    def _until(self, closer: str) -> list[Piece]:
        found: list[Piece] = []
        depth = 0
        while (piece := self._take()) and len(found) < self.longest_group:
            if not depth and piece.text == closer:
                return found
            depth += (piece.text == "{") - (piece.text == "}")
            found.append(piece)
        # It is never closed, so the rest is still the document. Do not search it all again.
        self.pending += reversed([*found, piece] if piece else found)
        self.longest_group = _LONGEST_IN_A_BROKEN_FILE
        return []

    def _argument(self) -> list[Piece]:
        if self._accept("{"):
            return self._until("}")
        while (piece := self._take()) and piece.text.isspace():
            pass
        if piece and piece.text[0] not in "\\#" and len(piece.text) > 1:
            self.pending.append(piece._replace(text=piece.text[1:], start=piece.start + 1))
            piece = piece._replace(text=piece.text[0], end=piece.start + 1)
        return [piece] if piece else []

    def _texts(self) -> list[str]:
        return [re.sub(r"\s+", " ", piece.text) for piece in self._argument()]

    def _name(self) -> str:
        return "".join(self._texts()).strip()

    def _obey(self, command: Piece) -> bool:
        text = command.text
        if text in self.macros:
            return self._use(command, text)
        if text in (r"\begin", r"\end"):
            name = self._argument()
            key = f"{text}{{{''.join(piece.text for piece in name)}}}"
            if key in self.macros and self._use(command, key):
                return True
            self.pending += [command._replace(text="}"), *name[::-1], command._replace(text="{")]
            return False
        if text in _INPUTS or text == r"\usepackage":
            self._input(command)
            return True
        return self._define(text)

    def _define(self, command: str) -> bool:
        if command in (*_NEW_COMMANDS, r"\newenvironment", r"\renewenvironment"):
            self._accept("*")
            name = self._name()
            count = "".join(p.text for p in self._until("]")).strip() if self._accept("[") else "0"
            default = [p.text for p in self._until("]")] if self._accept("[") else None
            macro = Macro(self._texts(), int(count) if count in set("123456789") else 0, default)
            if command.endswith("environment"):
                self.macros[rf"\begin{{{name}}}"] = macro
                self.macros[rf"\end{{{name}}}"] = Macro(self._texts())
            elif command != r"\providecommand" or name not in self.macros or name in _CUSTOMARY:
                self.macros[name] = macro
        elif command in (r"\def", r"\gdef", r"\edef"):
            name = self._name()
            parameters = [p.text for p in self._until("{") if not p.text.isspace()]
            body = [piece.text for piece in self._until("}")]
            if all(text[0] == "#" for text in parameters):
                self.macros[name] = Macro(body, len(parameters))
        elif command == r"\let":
            name, meaning = self._name(), self._name()
            meaning = self._name() if meaning == "=" else meaning
            # A space after the name hides it from any later redefinition.
            self.macros[name] = self.macros.get(meaning, Macro([meaning + " "]))
        elif command == r"\DeclareMathOperator":
            self._accept("*")
            name = self._name()
            self.macros[name] = Macro([r"\operatorname", "{", *self._texts(), "}"])
        elif command == r"\DeclarePairedDelimiter":
            name, left, right = self._name(), self._name(), self._name()
            self.macros[name] = Macro([r"\left", left, " ", "#1", r"\right", right, " "], 1, None)
        else:
            return False
        return True

    def _use(self, command: Piece, name: str) -> bool:
        macro = self.macros[name]
        if self.produced >= MOST_PIECES:
            del self.macros[name]
            place = command.source.place(command.start)
            self.result.problems.append((place, name, "the macro does not stop expanding"))
            return False
        arguments = []
        if macro.body[:1] == [r"\left"] and macro.arguments:
            self._accept("*")
        if macro.default is not None:
            default = [command._replace(text=text) for text in macro.default]
            arguments.append(self._until("]") if self._accept("[") else default)
        arguments += [self._argument() for _ in range(macro.arguments - len(arguments))]
        if macro.arguments and self.last and self.last.source is command.source:
            command = command._replace(end=max(command.end, self.last.end))
        by_mark = {f"#{number}": argument for number, argument in enumerate(arguments, 1)}
        for text in reversed(macro.body):
            pieces = by_mark.get(text, [command._replace(text=text.replace("##", "#"))])
            self.pending += reversed(pieces)
            self.produced += len(pieces)
        return True

    def _input(self, command: Piece) -> None:
        if self._accept("["):
            self._until("]")
        if self._accept("{"):
            name = "".join(piece.text for piece in self._until("}")).strip().strip('"')
        else:
            name = self._name() + (rest.text.strip() if (rest := self._take()) else "")
        if command.text == r"\usepackage":
            packages = [self.folder / f"{package.strip()}.sty" for package in name.split(",")]
            for package in reversed(packages):
                self._follow(package)
            return
        suffix = _INPUTS[command.text]
        near = [self.folder / name, Path(command.source.file).parent / name]
        paths = [Path(f"{path}{ending}") for path in near for ending in (suffix, "")]
        problems = []
        for path in paths:
            if (problem := self._follow(path)) is None:
                return
            problems.append(problem)
        place, typed = command.source.place(command.start), f"{command.text}{{{name}}}"
        self.result.problems.append((place, typed, max(problems, key=len)))

    def _follow(self, path: Path) -> str | None:
        """Read this file next, or say why not."""
        try:
            if not path.resolve().is_relative_to(self.folder.resolve()):
                return "the file lies outside the document's folder"
            if not path.is_file():
                return "no such file"
        except (OSError, RuntimeError):
            return "no such file"
        if path.resolve() in self.opened:
            return "the file has been read already"
        waiting, self.pending = self.pending, []
        self.files.append(reversed(waiting))
        try:
            self._open(path)
        except InputError as failure:
            return str(failure)
        return None
