"""Small real things for tests: wheels, an index, and the command itself."""
