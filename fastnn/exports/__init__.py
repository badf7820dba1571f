"""A model's arithmetic as a graph, and that graph as ONNX, Python, C or spreadsheet formulas."""
