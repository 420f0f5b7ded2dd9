"""Formulas as they were written: the lexer, the parser, the syntax tree and its printer.

`parser.statements` takes the tokens of a formula (`source`) to trees (`tree`) in these steps:

1. Tokens to lexemes (`lexemes`). Its scanner applies the rules of `latex_lexer` and `words`, which
   look commands up in `spellings`.
2. `brackets` makes one lexeme of each pair of brackets.
3. `clauses` splits the lexemes into clauses, such as an equation and its condition.
4. `parser` splits a clause at its relations and commas, which leaves sums.
5. `operands` reads a sum as a flat list of operands and operators, with `primaries` for single
   lexemes and `differentials` for d and ∂.
6. `terms` nests that list, and finds where each operator ends.

Plain text has its own rules in step 1 (`plain_lexer`), and `plain_calls` then rewrites its calls.

No step raises an error: what cannot be read becomes an `Opaque` node. `printer` turns a tree back
into text, in one of the two `styles`.
"""
