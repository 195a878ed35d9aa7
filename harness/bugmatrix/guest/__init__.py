"""The only code that runs inside a tested environment.

It uses the standard library alone, runs on Python 3.6 to 3.15, and is never imported by the host.
"""
