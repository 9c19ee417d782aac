"""What shell commands, Makefiles and package scripts execute."""
