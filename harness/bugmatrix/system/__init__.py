"""The doors to the disk, HTTP and the terminal that every other part shares."""
