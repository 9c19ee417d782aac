"""The work tree over time: snapshots, marks, taking edits back, and undo."""
