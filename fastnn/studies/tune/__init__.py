"""`fastnn tune`: a search of each rule's parameters, and a ranking of the winners."""
