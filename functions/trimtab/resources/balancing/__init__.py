"""Load balancers of all three types, and their parts."""
