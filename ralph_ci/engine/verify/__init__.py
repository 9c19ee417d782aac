"""Running checks, and what they say of a tree."""
