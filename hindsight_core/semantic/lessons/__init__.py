"""Lessons: what tasks show, digested into one record for each error."""
