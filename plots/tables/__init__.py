"""Result tables for people to read: in a terminal, or as LaTeX or Markdown."""
