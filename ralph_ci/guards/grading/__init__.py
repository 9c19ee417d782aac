"""Grades an edit to test code: kept, changed, in doubt or weakened. It reads the tree that all languages share."""
