"""Moves memory in and out as files: runs, notes and facts as people save them, and lossless exports."""
