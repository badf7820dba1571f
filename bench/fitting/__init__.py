"""How well `fastnn.fit` predicts real tables, beside its peers. See docs/accuracy.md."""
