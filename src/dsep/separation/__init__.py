"""What a graph implies: criteria, witnesses, paths, separators, adjustment and equivalence."""
