"""`python -m sharpen_sym` is the `sharpen-sym` command."""

from sharpen_sym.cli import main

main()
