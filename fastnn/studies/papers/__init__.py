"""`fastnn reproduce`: published experiments, one module each, and tests of their claims."""
