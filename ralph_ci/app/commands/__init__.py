"""What each command does, with no click."""
