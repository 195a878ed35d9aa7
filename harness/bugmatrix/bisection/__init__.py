"""Find the builds that have a bug, or where what a script prints changes."""
