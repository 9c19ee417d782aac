"""What `ralph-ci init` finds in a repository, and the files that it writes from that."""
