"""`fastnn fit` as a study: its settings, and the run that can be resumed."""
