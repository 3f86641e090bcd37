"""What summarisers are given, and the form in which they write."""
