"""Tools that write parts of the docs. The Makefile runs them."""
