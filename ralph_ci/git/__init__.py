"""Everything that asks git: trees and their differences, commits, and remotes."""
