"""The bundled mathematics: a folder for each source, and a file for each topic."""

from . import bickel, others, wright

everything = [*bickel.pages, *wright.pages, *others.pages]
