"""Plain data, errors and argument checks. No I/O."""
