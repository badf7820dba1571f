"""`fastnn map`: one trial at each point of a grid over two weights or parameters."""
