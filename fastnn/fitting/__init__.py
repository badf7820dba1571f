"""`fastnn fit`: a cross-validated blend of many networks, as one model of a table."""
