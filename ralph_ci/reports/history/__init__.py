"""Many runs at a glance: `ralph-ci history` as text, JSON and a page, and as Markdown for a step summary."""
