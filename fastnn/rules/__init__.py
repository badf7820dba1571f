"""The learning rules, one a file, and what they are built from."""
