"""The one error that means "the input is at fault"."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause; the command exits with 2."""

    exit_status = 2


class Refused(InputError):
    """The input was understood, but failed a check; the command exits with 1."""

    exit_status = 1


class Unreadable(InputError):
    """A part of a syntax tree that cannot be read. `position` is where its span starts."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(problem, position)
        self.problem, self.position = problem, position

    def __str__(self) -> str:
        return self.problem


class FormulaError(InputError):
    """A formula that cannot be read, with the offset of the first character at fault."""

    def __init__(self, problem: str, text: str, offset: int) -> None:
        super().__init__(problem, text, offset)
        self.problem, self.text, self.offset = problem, text, offset

    def __str__(self) -> str:
        start = max(0, self.offset - 50)
        excerpt = "".join(c if c.isprintable() else " " for c in self.text[start : start + 80])
        caret = " " * (self.offset - start) + "^"
        return f"{self.problem} at column {self.offset + 1}\n  {excerpt}\n  {caret}"
