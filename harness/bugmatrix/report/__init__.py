"""Turns results into what people and programs read: tables, a site, pins and diffs."""
