"""The bundled mathematics: a folder for each source, and a file for each topic."""
