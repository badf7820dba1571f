"""The learning rules, one a file, and the parts that they share."""
