"""Writing records back out, with columns added."""
